-- An aggregate: the interpolated percentile of values that each stand for several. `up_to` counts those
-- up to and including the row's, and `total` all of them. An array may hold too many tasks to list.
create or replace macro weighted_percentile(value, up_to, total, percent) as
    min(value) filter (up_to > floor((total - 1) * percent / 100))
    + any_value(((total - 1) * percent / 100) % 1) * (
        min(value) filter (up_to > ceil((total - 1) * percent / 100))
        - min(value) filter (up_to > floor((total - 1) * percent / 100))
    );
