-- Rates are numbered from the latest back, so an attempt pays the first of its own that has begun.
-- DuckDB 2.0.0 crashes without the cast.
create or replace macro rate_in_force(matching_rates, latest_begun) as
    list_min(list_filter(matching_rates::bigint[], lambda own: own >= latest_begun));

-- Null with no rate, or where the rate prices CPUs or billing that the record does not give.
create or replace macro hourly_charge(rate, cpus, gpus, billing) as
    case when rate.position is not null then
        case when rate.cpu_hour > 0 then rate.cpu_hour * cpus else 0 end
        + coalesce(rate.gpu_hour * gpus, 0)
        + case when rate.billing_hour > 0 then rate.billing_hour * billing else 0 end
    end;

-- The same, summed over a list of rates with the hours spent under each.
create or replace macro charge_over(parts, cpus, gpus, billing) as
    list_sum(list_transform(parts, lambda part: hourly_charge(part.rate, cpus, gpus, billing) * part.hours));
