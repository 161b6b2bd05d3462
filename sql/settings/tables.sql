-- The config and the command's options, as the views read them. slurmcap fills these afresh for each
-- connection. The database keeps those of the last load, for tools that open it directly.

create or replace table site (
    timezone varchar not null,
    resource varchar
);
comment on table site is 'One row: the settings that hold for the whole history.';

create or replace table period (
    cluster varchar not null,
    resource varchar not null,
    timezone varchar not null,
    label varchar not null,
    kind varchar not null,
    from_at timestamptz not null,
    to_at timestamptz not null
);
comment on table period is 'One row: the cluster and time that the measuring views cover, and its main resource.';

create or replace table rules (
    kind varchar not null,
    position integer not null,
    label varchar not null,
    qos_patterns varchar[] not null,
    partition_patterns varchar[] not null,
    account_patterns varchar[] not null,
    user_patterns varchar[] not null,
    name_patterns varchar[] not null,
    gpu_type_patterns varchar[] not null,
    min_gpus integer,
    max_gpus integer,
    min_nodes integer,
    target_percentile double,
    target_seconds double,
    is_filler boolean,
    is_interactive boolean
);
comment on table rules is 'One row for each rule in the config that names a tier, a job class, a pool or a group, or picks the attempts that pay a rate.';

create or replace table rates (
    position integer not null,
    since date not null,
    cpu_hour double,
    gpu_hour double,
    billing_hour double
);
comment on table rates is 'One row for each rate in the config.';

create or replace table stated_capacity (
    resource varchar,
    pool varchar,
    from_at timestamptz,
    capacity double not null,
    capacity_source varchar not null
);
comment on table stated_capacity is 'One row for each capacity given in the config or with --capacity. No pool means the total, and --capacity names no resource.';

create or replace table excluded_spans (
    from_at timestamptz not null,
    to_at timestamptz not null
);
comment on table excluded_spans is 'One row for each stretch of days that the config leaves out of the review.';
