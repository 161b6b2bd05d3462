-- One row for the period, and one for each of the three quarters before it.
create or replace view compared_quarters as
select
    cluster,
    quarters_back,
    timezone(timezone, timezone(timezone, period.from_at) - to_months(3 * quarters_back)) as from_at,
    if(
        quarters_back = 0,
        period.to_at,
        timezone(timezone, timezone(timezone, period.from_at) - to_months(3 * quarters_back - 3))
    ) as to_at
from period cross join (values (0), (1), (2), (3)) as steps (quarters_back);
