-- One row for each resource that is measured: the main one, and the other if any job was of that kind.
create or replace view period_resources as
select resource, resource = (select resource from period) as is_main
from (
    select resource from period
    union
    select resource from period_attempts where is_arrival or used_seconds > 0
);
