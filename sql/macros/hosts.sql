-- The numbers of a range such as 07-10, as text with their padding. A typo cannot fill the memory.
create or replace macro host_numbers(part) as list_transform(
    generate_series(
        try_cast(split_part(part, '-', 1) as bigint),
        least(
            try_cast(split_part(part, '-', -1) as bigint),
            try_cast(split_part(part, '-', 1) as bigint) + 200000
        )
    ),
    lambda n: repeat('0', length(split_part(part, '-', 1)) - length(n::varchar)) || n
);

-- The hosts of a list such as gpu[03-07,11],login1, with one pair of brackets to a name, as sacct prints.
create or replace macro hosts(node_list) as flatten(list_transform(
    regexp_extract_all(node_list, '(?:[^,\[]|\[[^\]]*\])+'),
    lambda term: if(
        contains(term, '['),
        list_transform(
            flatten(list_transform(
                string_split(regexp_extract(term, '\[([^\]]*)\]', 1), ','),
                lambda part: host_numbers(part)
            )),
            lambda digits: regexp_replace(term, '\[[^\]]*\]', digits)
        ),
        [term]
    )
));
