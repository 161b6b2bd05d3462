"""A name in the config or in a query's parameter that matches no job is pointed out."""

from histories import DAY, job, opened

from slurmcap.quality.checks import validate
from slurmcap.quality.rules import check_rules
from slurmcap.warehouse import queries

JOBS = [job(1, 0, account="physics", user="ada"), job(2, 9 * DAY, qos="urgent", user="grace")]
RIGHT = {"name": "fast", "qos": "urg*"}
WRONG = {
    "tiers": [RIGHT, {"name": "shadowed", "qos": "urgent"}, {"name": "usual", "qos": "Normal"}],
    "classes": [{"name": "theirs", "user": ["ada", "grcae"]}],
    "pools": [{"name": "big", "min_gpus": 64}],
    "groups": [{"name": "Hargrove lab", "accounts": "fysics*"}],
    "rates": [{"partition": "gpus", "gpu_hour": 1}],
    "review": {
        "exclude": [
            {"account": "phisics", "reason": "tests"},
            {"from": "2025-01-01", "to": "2025-01-05", "reason": "the wrong year"},
        ]
    },
}


def test_each_entry_that_matches_nothing_is_named_with_the_nearest_name(tmp_path):
    with opened(tmp_path, JOBS, WRONG) as history:
        check = check_rules(history)
    assert check.failures == 8
    for words in (
        "'shadowed' gets no job",
        "'big' gets no job",
        "qos 'Normal', and the nearest is 'normal'",
        "user 'grcae', and the nearest is 'grace'",
        "account 'phisics', and the nearest is 'physics'",
        "'Hargrove lab' has the accounts 'fysics*', and the nearest is 'physics'",
        "partition 'gpus', and the nearest is 'gpu'",
        "2025-01-01 to 2025-01-05",
    ):
        assert words in check.problem


def test_an_anonymized_review_gives_only_the_entry_s_place(tmp_path):
    settings = WRONG | {"review": WRONG["review"] | {"anonymize": True}}
    with opened(tmp_path, JOBS, settings) as history:
        [check] = (each for each in validate(history).checks if each.suite == "config")
    assert check.failures == 8
    assert "[[classes]], number 1 has a value of user" in check.problem
    assert not [
        name for name in ("grcae", "grace", "sics", "theirs", "Harg") if name in check.problem
    ]


def test_what_matches_passes_and_a_query_s_parameters_are_checked_alike(tmp_path):
    def warnings(query, **given):
        return " ".join(queries.warnings(history.con, *queries.resolve(query, given)))

    with opened(tmp_path, JOBS, {"tiers": [RIGHT]}) as history:
        assert check_rules(history).status == "passed"
        assert "the nearest is 'physics'" in warnings("hours_by_month", account="fysics")
        assert "the nearest is 'fast'" in warnings("longest_waits", tier="fats")
        assert "no job has the id '3'" in warnings("job", id="3")
        assert "do not cover 2025-01-01" in warnings("queue_at", at="2025-01-01")
        assert not warnings("hours_by_month", account="phys*") + warnings("job", id="2")
        assert not warnings("longest_waits") + warnings("queue_at", at="2026-01-05 12:00")
