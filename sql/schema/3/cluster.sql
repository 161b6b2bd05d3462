-- What sacctmgr, scontrol, sreport, slurm.conf and GPU monitoring said. Files overlap, so these
-- tables repeat themselves: the views in views/cluster/ do not.

create table outage_records (
    file_id varchar not null,
    cluster varchar not null,
    node_name varchar,
    from_at timestamptz not null,
    to_at timestamptz,
    state varchar,
    reason varchar,
    gpus bigint,
    cpus bigint
);
comment on table outage_records is 'One row for each outage in each file of sacctmgr events.';

create table qos_records (
    file_id varchar not null,
    cluster varchar not null,
    qos varchar not null,
    priority bigint,
    preempts varchar[],
    preempt_mode varchar,
    preempt_exempt_seconds double,
    grace_seconds double,
    usage_factor double,
    flags varchar[]
);
comment on table qos_records is 'One row for each QOS in each listing.';

create table association_records (
    file_id varchar not null,
    cluster varchar not null,
    account varchar not null,
    user_name varchar,
    partition_name varchar,
    parent_account varchar,
    shares bigint,
    priority bigint,
    allowed_qos varchar[],
    default_qos varchar
);
comment on table association_records is 'One row for each association in each listing.';

create table limit_records (
    file_id varchar not null,
    cluster varchar not null,
    scope varchar not null,
    qos varchar,
    account varchar,
    user_name varchar,
    partition_name varchar,
    gpu_type varchar,
    max_gpus bigint,
    max_cpus bigint,
    max_memory_mib double,
    max_nodes bigint,
    max_jobs bigint
);
comment on table limit_records is
    'One row for each cap on running jobs in each listing of QOS or associations.';

create table reservation_records (
    file_id varchar not null,
    cluster varchar not null,
    source varchar not null,
    reservation varchar not null,
    from_at timestamptz not null,
    to_at timestamptz,
    node_names varchar[],
    partition_name varchar,
    flags varchar[],
    allowed_users varchar[],
    allowed_accounts varchar[],
    gpus bigint,
    cpus bigint
);
comment on table reservation_records is 'One row for each reservation in each listing.';

create table partition_records (
    file_id varchar not null,
    cluster varchar not null,
    partition_name varchar not null,
    node_names varchar[],
    is_default boolean,
    state varchar,
    priority_tier bigint,
    priority_factor bigint,
    preempt_mode varchar,
    grace_seconds double,
    over_subscribe varchar,
    qos varchar,
    time_limit_seconds double,
    default_time_limit_seconds double,
    allowed_accounts varchar[],
    allowed_qos varchar[]
);
comment on table partition_records is 'One row for each partition in each listing.';

create table setting_records (
    file_id varchar not null,
    cluster varchar not null,
    setting varchar not null,
    value varchar
);
comment on table setting_records is
    'One row for each setting in each slurm.conf or output of scontrol show config.';

create table sreport_records (
    file_id varchar not null,
    cluster varchar not null,
    resource varchar not null,
    gpu_type varchar,
    from_at timestamptz not null,
    to_at timestamptz not null,
    allocated_seconds double,
    down_seconds double,
    planned_down_seconds double,
    idle_seconds double,
    planned_seconds double,
    reported_seconds double,
    rounded_to_seconds double
);
comment on table sreport_records is
    'One row for each resource in each output of sreport cluster utilization.';

create table gpu_use_records (
    file_id varchar not null,
    cluster varchar not null,
    job_id varchar not null,
    gpu_busy_share double not null
);
comment on table gpu_use_records is 'One row for each job in each file from GPU monitoring.';
