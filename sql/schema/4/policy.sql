alter table partition_records add column allowed_groups varchar[];
alter table partition_records add column denied_accounts varchar[];
alter table partition_records add column denied_qos varchar[];
alter table partition_records add column other_settings varchar[];
alter table qos_records add column other_settings varchar[];
alter table association_records add column other_settings varchar[];

alter table limit_records add column max_billing bigint;
alter table limit_records add column limit_name varchar;

-- Format 3 kept the lesser of a user's MaxJobs and GrpJobs. A QOS overrides the two by different
-- settings, and MaxJobs is by far the commoner.
insert into limit_records by name
select file_id, cluster, scope, account, user_name, partition_name, max_jobs, 'MaxJobs' as limit_name
from limit_records
where user_name is not null and max_jobs is not null;

update limit_records set max_jobs = null where user_name is not null and limit_name is null;
