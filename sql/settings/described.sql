-- The tables and views with their comments, or the columns of the one named $table.
with tables as (
    select table_name as name, comment from duckdb_tables() where not temporary
    union select view_name, comment from duckdb_views() where not internal and not temporary
),

columns as (
    select distinct column_index, column_name, data_type, comment
    from duckdb_columns()
    where table_name = $table
)

select name, type, meaning from (
    select 0 as position, name, 'table' as type, comment as meaning from tables where $table is null
    union all from columns
)
order by position, name;
