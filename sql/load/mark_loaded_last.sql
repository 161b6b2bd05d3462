update files set load_number = (select coalesce(max(load_number), 0) + 1 from files)
where file_id = $file_id;
