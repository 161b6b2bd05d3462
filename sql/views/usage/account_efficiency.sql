-- One row for each account and TRES, with the hours held in the period and the share of them that was used.
create or replace view account_efficiency as
with summed as (
    select account, tres, sum(columns('_hours$|_charge$')) from pool_efficiency group by all
)

select *, 1 - unused_hours / nullif(measured_hours, 0) as used_share from summed;
