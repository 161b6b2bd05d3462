-- One row for each file that the period's figures rest on and each warning that reading it gave.
create or replace view checked_warnings as
select file, warning, file || ': ' || warning as example
from period_files left join unnest(warnings) as each_warning (warning) on true;
