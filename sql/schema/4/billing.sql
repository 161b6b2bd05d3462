-- The billing TRES, which Slurm works out from a partition's TRESBillingWeights.
alter table records add column billing bigint;
alter table merged_records add column billing bigint;

alter table files add column is_billing_unread boolean;
update files set is_billing_unread = true where origin = 'sacct';
