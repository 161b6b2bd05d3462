-- The billing TRES, which Slurm works out from a partition's TRESBillingWeights.
alter table records add column billing bigint;
alter table merged_records add column billing bigint;
