-- Format 3 kept only a node's commonest type of GPU, and none of its shards.
alter table node_records add column gpus_by_type
    struct(gpu_type varchar, gpus bigint, gpu_fraction double, gpu_shards bigint, mps_count bigint)[];
update node_records set gpus_by_type = [(gpu_type, gpus, gpu_fraction, null, null)] where gpus > 0;

alter table capacity_records add column gpu_fraction double;
alter table outage_records add column gpu_fraction double;
alter table reservation_records add column names_cores boolean;
alter table merged_records add column shared_gpus double;
