-- One row for each file that the period's figures rest on, as the checks see it.
create or replace view checked_files as
select
    *,
    file || ' (' || unreadable_rows || ' of ' || input_rows || ' rows)' as example
from period_files;
