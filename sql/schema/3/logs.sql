create table log_events (
    file_id varchar not null,
    cluster varchar not null,
    line bigint not null,
    happened_at timestamptz not null,
    event varchar not null,
    job_id varchar,
    job_id_raw bigint,
    node_name varchar,
    node_list varchar,
    partition_name varchar,
    cpus bigint,
    detail varchar,
    by_job_id varchar,
    by_job_id_raw bigint
);
comment on table log_events is 'One row for each job or node event in each slurmctld.log.';
