create table view_versions (views_checksum varchar not null);
comment on table view_versions is 'One row, which says what SQL made the views that are stored in the file.';
