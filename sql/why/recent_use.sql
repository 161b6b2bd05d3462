-- One row for each user in each account, with the use that fair share remembers at a moment:
-- billing times seconds times the QOS's UsageFactor, halved with each half-life. 0 is no decay.
with factors as (
    select qos, arg_max(usage_factor, coalesce(valid_from_at, '-infinity')) as usage_factor
    from qos
    where cluster = $cluster and coalesce(valid_from_at <= $moment, true)
    group by qos
),

ran as (
    select
        account,
        user_name,
        -- Without TRESBillingWeights, Slurm bills CPUs.
        coalesce(billing, cpus, gpus) * coalesce(usage_factor, 1) as rate,
        seconds_between(used_from_at, $moment) as start_age,
        seconds_between(least(used_until_at, $moment), $moment) as end_age
    from attempts left join factors using (qos)
    where cluster = $cluster and has_run and used_from_at < $moment
)

select
    account,
    user_name,
    coalesce(sum(rate * if(
        $half_life = 0,
        start_age - end_age,
        $half_life / ln(2) * (pow(0.5, end_age / $half_life) - pow(0.5, start_age / $half_life))
    )), 0) as used
from ran
group by all;
