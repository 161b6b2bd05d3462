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

-- Each name once for each number in its first pair of brackets.
create or replace macro with_brackets_opened(names) as flatten(list_transform(
    names,
    lambda term: case
        when contains(term, '[') then list_transform(
            flatten(list_transform(
                regexp_split_to_array(regexp_extract(term, '\[([^\]]*)\]', 1), ',\s*'),
                lambda part: host_numbers(part)
            )),
            lambda digits: regexp_replace(term, '\[[^\]]*\]', digits)
        )
        else [term]
    end
));

-- The hosts of a list such as rack[1-2]gpu[03-07,11],login1, each once. A list that sacct cut short
-- has none. Stored views cannot call Python, so a test holds this to cluster/hostlist.py's rule.
create or replace macro hosts(node_list) as case
    when trim(node_list) in ('None assigned', '(null)', '(unknown)') then []
    when regexp_matches(node_list, '(\+|\.\.\.)\s*$') then []
    when not regexp_full_match(node_list, '([^\[\]]|\[\d+(-\d+)?(,\s*\d+(-\d+)?)*\])*') then []
    else list_distinct(with_brackets_opened(with_brackets_opened(with_brackets_opened(
        regexp_extract_all(node_list, '(?:[^\s,\[]|\[[^\]]*\])+')
    ))))
end;
