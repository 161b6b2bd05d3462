-- DuckDB's own `user` is always 'duckdb', so `where user = 'ada'` would quietly match nothing in a
-- table that has no such column.
create or replace macro "user"() as error('This table has no column named user. Try user_name.');
