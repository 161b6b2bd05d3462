-- True for the last record of a file that does not end in a newline. Editors drop that newline too,
-- so the record is kept, but a whole record of the same attempt is believed first.
alter table records add column may_be_cut boolean;
alter table merged_records add column may_be_cut boolean;
