-- Whether text fits one of a rule's glob patterns. A rule with no patterns sets no condition.
create or replace macro matches(text, patterns) as
    len(patterns) = 0 or list_bool_or(list_transform(patterns, lambda pattern: text glob pattern));
