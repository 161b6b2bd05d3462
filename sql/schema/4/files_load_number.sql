-- Earlier formats kept the order of loading only as the order of the rows.
alter table files add column load_number bigint;
update files set load_number = rowid + 1;
