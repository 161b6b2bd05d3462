select count(*) from merged_records;
