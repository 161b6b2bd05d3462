-- One row for each hour of the day, and for each weekday, with its rate and burstiness over all classes. Null stands for all.
create or replace view arrival_rhythm as
select * exclude (job_class) from class_arrival_rhythm where job_class is null;
