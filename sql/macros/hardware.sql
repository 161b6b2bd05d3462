-- The first host of a list such as gpu[03-07],login1.
create or replace macro first_host(node_list) as
    split_part(regexp_replace(node_list, '\[(\d+)[^\]]*\]', '\1', 'g'), ',', 1);

-- The device that a MIG slice such as a100_3g.20gb was cut from.
create or replace macro device_type(gpu_type) as
    regexp_replace(gpu_type, '[_-](\d+c\.)?\d+g\.\d+gb.*$', '');

-- Whether a job's GPUs are shards or MPS shares, which Slurm does not count as gres/gpu.
create or replace macro holds_gpu_shares(gpus, gpu_shards, mps_count) as
    coalesce(gpus, 0) = 0 and coalesce(gpu_shards, mps_count, 0) > 0;
