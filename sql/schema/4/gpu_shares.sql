-- A job's gres/shard and gres/mps, as allocated, else as requested. Only a listing of nodes says how
-- many of them make a GPU.
alter table records add column gpu_shards bigint;
alter table records add column mps_count bigint;
alter table merged_records add column gpu_shards bigint;
alter table merged_records add column mps_count bigint;

alter table records add column mixed_gpus varchar;
alter table merged_records add column mixed_gpus varchar;
