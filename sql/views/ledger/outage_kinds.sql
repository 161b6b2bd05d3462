-- One row for each stretch in which a node of the period's cluster was out, with what kind of outage it was.
create or replace view outage_kinds as
select
    node_name,
    from_at,
    to_at,
    case
        when regexp_matches(state, 'MAINT|\$') then 'maintenance'
        when regexp_matches(state, '^FUT') then 'absent'
        when regexp_matches(state, '~|POWER') and not regexp_matches(state, '^(DOWN|DRAIN|FAIL)')
            then 'powered_down'
        when regexp_matches(reason, '\b(xid|ecc|nhc|health|error|fail|fault|unexpected)', 'i')
            then 'failure'
        when regexp_matches(reason, '\b(maint|upgrad|updat|patch|reboot|reinstall|retire|decom)', 'i')
            or starts_with(state, 'DR') or starts_with(state, 'REBOOT') or starts_with(state, 'BOOT')
            then 'drain'
        else 'failure'
    end as outage_kind,
    reason,
    gpus,
    cpus
from node_outages semi join period using (cluster);
