-- One row for each department, with the share of the cluster that fair share gives its accounts, as the period ended.
create or replace view department_shares as
select department, sum(fair_share) as fair_share
from fair_shares cross join period join account_departments using (cluster, account)
group by department;
