select line, reason from rejected_rows where file_id = $file_id order by line limit 1;
