delete from view_versions;
insert into view_versions values ($checksum);
