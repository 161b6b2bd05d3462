-- A percentile of a sorted list, interpolated linearly. Unlike quantile_cont, it can differ by row.
create or replace macro percentile(sorted, percent) as
    sorted[floor((len(sorted) - 1) * percent / 100)::bigint + 1]
        * (1 - ((len(sorted) - 1) * percent / 100) % 1)
    + sorted[ceil((len(sorted) - 1) * percent / 100)::bigint + 1]
        * (((len(sorted) - 1) * percent / 100) % 1);
