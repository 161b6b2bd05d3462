-- One row for each resource and account that has a partition to itself, with the share of the cluster that those nodes are.
create or replace view owned_shares as
with owners as (
    select distinct allowed_accounts[1] as account, unnest(node_names) as node_name
    from partitions join period using (cluster)
    where len(allowed_accounts) = 1
        and coalesce(valid_from_at < to_at, true) and coalesce(valid_to_at >= to_at, true)
),

sized as (
    select period_nodes.resource, node_name, node_size / sum(node_size) over (partition by period_nodes.resource)
        as node_share
    from period_nodes join period on period_nodes.to_at >= period.to_at and period_nodes.from_at < period.to_at
),

divided as (
    select resource, account, node_share / count(*) over (partition by resource, node_name) as node_share
    from owners join sized using (node_name)
)

select resource, account, sum(node_share) as owned_share from divided group by all;
