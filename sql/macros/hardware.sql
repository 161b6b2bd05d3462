-- The first host of a list such as gpu[03-07],login1.
create or replace macro first_host(node_list) as
    split_part(regexp_replace(node_list, '\[(\d+)[^\]]*\]', '\1', 'g'), ',', 1);

-- The device that a MIG slice such as a100_3g.20gb was cut from.
create or replace macro device_type(gpu_type) as
    regexp_replace(gpu_type, '[_-](\d+c\.)?\d+g\.\d+gb.*$', '');
