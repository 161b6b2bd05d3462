-- The coefficient of variation, which one value or a mean of zero leaves unknown.
create or replace macro cv(x) as
    case when count(x) > 1 then stddev_pop(x) / nullif(avg(x), 0) end;

-- The same, from the values' count, sum and sum of squares.
create or replace macro cv_of_sums(n, total, squares) as
    case when n > 1 and total > 0 then sqrt(greatest(n * squares / total ** 2 - 1, 0)) end;
