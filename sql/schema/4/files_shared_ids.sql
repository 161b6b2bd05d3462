alter table files add column has_shared_ids boolean;
