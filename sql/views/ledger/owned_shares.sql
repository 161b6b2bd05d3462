-- One row for each account that has a partition to itself, with the share of the cluster that those nodes are.
create or replace view owned_shares as
with owners as (
    select distinct allowed_accounts[1] as account, unnest(node_names) as node_name
    from partitions join period using (cluster)
    where len(allowed_accounts) = 1
        and coalesce(valid_from_at < to_at, true) and coalesce(valid_to_at >= to_at, true)
),

sized as (
    select node_name, node_size / sum(node_size) over () as node_share
    from period_nodes join period on period_nodes.to_at >= period.to_at and period_nodes.from_at < period.to_at
),

divided as (
    select account, node_share / count(*) over (partition by node_name) as node_share
    from owners join sized using (node_name)
)

select account, sum(node_share) as owned_share from divided group by account;
