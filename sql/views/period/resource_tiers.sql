-- One row for each tier and resource of which it had jobs in the period.
create or replace view resource_tiers as
from (select distinct resource, tier from period_attempts) join tiers using (tier);
