-- The coefficient of variation, which one value or a mean of zero leaves unknown.
create or replace macro cv(x) as
    case when count(x) > 1 then stddev_pop(x) / nullif(avg(x), 0) end;
