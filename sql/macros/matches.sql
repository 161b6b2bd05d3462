-- Whether text fits one of a rule's glob patterns. A rule with no patterns sets no condition.
create or replace macro matches(text, patterns) as
    len(patterns) = 0 or list_bool_or(list_transform(patterns, lambda pattern: text glob pattern));

-- Those of a list of rules whose conditions an attempt meets.
create or replace macro rules_met(listed, qos, partition_name, account, user_name, name, gpu_type, gpus, nodes) as
    list_filter(listed, lambda rule:
        matches(qos, rule.qos_patterns)
        and matches(partition_name, rule.partition_patterns)
        and matches(account, rule.account_patterns)
        and matches(user_name, rule.user_patterns)
        and matches(name, rule.name_patterns)
        and matches(gpu_type, rule.gpu_type_patterns)
        and (rule.min_gpus is null or gpus >= rule.min_gpus)
        and (rule.max_gpus is null or gpus <= rule.max_gpus)
        and (rule.min_nodes is null or nodes >= rule.min_nodes)
    );
