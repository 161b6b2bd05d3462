-- Stored rows hold only what the sources said. No table has a key, since an index would triple the
-- file and the time of a load; the load itself keeps attempts unique.

create table schema_versions (version integer not null);
comment on table schema_versions is 'One row for each migration that has been applied.';

create table files (
    file_id varchar not null,
    path varchar not null,
    sha256 varchar not null,
    cluster varchar,
    format varchar not null,
    origin varchar not null,
    timezone varchar,
    has_local_times boolean not null,
    stated_timezone varchar,
    taken_at timestamptz,
    input_rows bigint not null,
    step_rows bigint not null,
    folded_rows bigint not null,
    unreadable_rows bigint not null,
    warnings varchar[] not null
);
comment on table files is 'One row for each file that was loaded.';

create table file_spans (
    file_id varchar not null,
    cluster varchar not null,
    from_at timestamptz not null,
    to_at timestamptz not null,
    observed_at timestamptz not null
);
comment on table file_spans is 'One row for each file of jobs and cluster in it, with the time that it covers.';

create table records (
    file_id varchar not null,
    line bigint,
    cluster varchar not null,
    job_id varchar,
    job_id_raw bigint,
    tasks bigint,
    name varchar,
    user_name varchar,
    account varchar,
    partition_name varchar,
    qos varchar,
    state varchar,
    exit_code varchar,
    has_run boolean,
    is_never_eligible boolean,
    is_interactive boolean,
    is_backfilled boolean,
    submitted_at timestamptz not null,
    eligible_at timestamptz,
    started_at timestamptz,
    ended_at timestamptz,
    run_seconds double,
    suspended_seconds double,
    time_limit_seconds double,
    gpus bigint,
    gpu_type varchar,
    gpu_fraction double,
    requested_gpus bigint,
    requested_gpu_type varchar,
    cpus bigint,
    memory_mib double,
    nodes bigint,
    node_list varchar,
    constraints varchar,
    reservation varchar,
    reason varchar,
    priority bigint,
    restarts bigint,
    failed_node varchar,
    used_cpu_seconds double,
    peak_memory_mib double,
    gpu_busy_share double,
    stated_tier varchar,
    stated_job_class varchar,
    stated_pool varchar
);
comment on table records is 'One row for each accounting record in each file, so an attempt can have several. Query `attempts` instead.';

create table merged_records as
select
    * exclude (file_id, line),
    null::varchar as attempt_key,
    null::varchar as origin,
    null::timestamptz as observed_at,
    null::bigint as versions
from records;
comment on table merged_records is 'One row for each attempt, each column from the best record that has it. Query `attempts` instead.';

create table rejected_rows (
    file_id varchar not null,
    file varchar not null,
    line bigint,
    reason varchar not null,
    text varchar
);
comment on table rejected_rows is 'One row for each input row that could not be read.';

create table capacity_records (
    file_id varchar not null,
    cluster varchar not null,
    resource varchar not null,
    gpu_type varchar,
    from_at timestamptz,
    to_at timestamptz,
    capacity double not null
);
comment on table capacity_records is 'One row for each statement in a file of what the cluster had, in total or of one GPU type.';

create table node_records (
    file_id varchar not null,
    cluster varchar not null,
    node_name varchar not null,
    gpu_type varchar,
    gpus bigint,
    gpu_fraction double,
    cpus bigint,
    memory_mib double,
    partition_names varchar[],
    features varchar[]
);
comment on table node_records is 'One row for each node in each listing of nodes. Query `nodes` instead.';
