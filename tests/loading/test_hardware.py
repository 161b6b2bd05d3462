"""What a cluster had, and how much of it a job held, against cases worked out on paper."""

import pytest

JOBS = "JobID|Partition|State|Submit|Start|End|NodeList|AllocTRES\n"


def job(number, node, tres, start="2026-03-02T09", end="2026-03-02T10", partition="gpu"):
    times = f"{start}:00:00|{start}:00:00|{end}:00:00"
    return f"{number}|{partition}|COMPLETED|{times}|{node}|cpu=1,{tres},node=1\n"


@pytest.mark.parametrize("listing_is_first", [True, False])
def test_shares_are_parts_of_a_gpu_in_any_order_of_loading(db, listing_is_first):
    listing = (
        "NODELIST|GRES\n"
        "s1|gpu:l40:2,shard:16\n"
        "s2|gpu:a100:1,gpu:t4:2,shard:a100:8,shard:t4:4\n"
        "m1|gpu:4,mps:400\n"
    )
    jobs = JOBS + "".join(
        [
            job(1, "s1", "gres/shard=2"),
            job(2, "s2", "gres/shard:t4=3,gres/shard=3"),
            job(3, "m1", "gres/mps=30"),
            job(4, "s2", "gres/shard=1"),  # an eighth of an A100, or half of a T4
            job(5, "unlisted", "gres/shard=1"),
        ]
    )
    for file in (listing, jobs) if listing_is_first else (jobs, listing):
        db.ingest(file)
    assert db.rows("select gpus, gpu_hours, gpu_seconds from attempts order by job_id") == [
        (1, 0.25, 0),
        (2, 1.5, 0),
        (1, pytest.approx(0.3), 0),
        (1, None, 0),
        (1, None, 0),
    ]


def test_partitions_that_share_nodes_through_others_are_one_pool(db):
    chain = "".join(f"PartitionName=p{7 * n % 10} Nodes=n[{n}-{n + 1}]\n" for n in range(10))
    db.ingest(f"NodeName=n[0-11] CPUs=4\n{chain}PartitionName=own Nodes=n11\n")
    assert db.rows("select cpu_pool, count(*) from partition_pools group by all order by 1") == [
        ("own", 1),
        ("p0+p1+p2+others", 10),
    ]
