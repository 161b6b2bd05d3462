-- From here on the connection finds only what is in `anonymized`, so a table without aliases is an
-- error and not a leak.
attach ':memory:' as anonymized;
use anonymized;
set search_path = 'anonymized.main';

create table aliases (kind varchar not null, original varchar not null, alias varchar not null);

create macro aliased_text(wanted_kind, text) as coalesce(
    (select alias from anonymized.aliases where aliases.kind = wanted_kind and original = text), text
);

create macro aliased_list(wanted_kind, texts) as coalesce(
    (
        select list(coalesce(alias, each_text) order by place)
        from unnest(texts) with ordinality as listed (each_text, place)
        left join anonymized.aliases on aliases.kind = wanted_kind and original = each_text
    ),
    texts
);

create macro aliased_gpus_by_type(wanted_kind, entries) as coalesce(
    (
        select list(struct_update(entry, gpu_type := coalesce(alias, entry.gpu_type)) order by place)
        from unnest(entries) with ordinality as listed (entry, place)
        left join anonymized.aliases on aliases.kind = wanted_kind and original = entry.gpu_type
    ),
    entries
);
