-- The first host of a list such as gpu[03-07],login1.
create or replace macro first_host(node_list) as
    split_part(regexp_replace(node_list, '\[(\d+)[^\]]*\]', '\1', 'g'), ',', 1);

-- The device that a MIG slice such as a100_3g.20gb was cut from, or `mig` if it does not say.
create or replace macro device_type(gpu_type) as
    regexp_replace(regexp_replace(gpu_type, '[_-](\d+c\.)?\d+g\.\d+gb.*$', ''), '^(\d+c\.)?\d+g\.\d+gb.*$', 'mig');

-- Whether a job's GPUs are shards or MPS shares, which Slurm does not count as gres/gpu.
create or replace macro holds_gpu_shares(gpus, gpu_shards, mps_count) as
    coalesce(gpus, 0) = 0 and coalesce(gpu_shards, mps_count, 0) > 0;

-- From and until when a node was there, going by its first and last job, in whole days. One that
-- was used within a week of the data's first or last moment may have been there all along.
create or replace macro seen_from(first_used_at, data_from_at) as case
    when epoch(first_used_at) - epoch(data_from_at) <= 7 * 86400 then '-infinity'::timestamptz
    else to_timestamp(floor(epoch(first_used_at) / 86400) * 86400)
end;

create or replace macro seen_until(last_used_at, data_to_at) as case
    when epoch(data_to_at) - epoch(last_used_at) <= 7 * 86400 then 'infinity'::timestamptz
    else to_timestamp(ceil(epoch(last_used_at) / 86400) * 86400)
end;

-- Records overlap now and then, as when a job's end is written late. That lifts the peak above
-- what there is, but not the level that was reached for a hundredth of the time in use.
create or replace macro is_sustained(seconds_at_or_above, seconds_in_use) as
    seconds_at_or_above >= 0.01 * seconds_in_use;
