"""What `why` says of a job, a user and an account, worked out on paper."""

import math
import re

import pytest
from causes.paper import job, nodes, write
from histories import HOUR, run_cli

from slurmcap.analysis.why.fair_share import Tree
from slurmcap.analysis.why.job import find_jobs
from slurmcap.analysis.why.lookup import open_lookup
from slurmcap.analysis.why.waits import find_whose
from slurmcap.config import Config
from slurmcap.plain_data import to_plain
from slurmcap.review.why.job import story_lines, tell
from slurmcap.review.why.people import tell_of
from slurmcap.warehouse.period import Selection

SHARES = [
    "Cluster|Account|User|ParentName|Share",
    *("test|root|||1", "test|science||root|3", "test|arts||root|1", "test|physics||science|1"),
    *("test|physics|ann||1", "test|physics|bob||1", "test|arts|carla||1"),
]
QOS = [
    "Name|Priority|Preempt|MaxWall|MaxTRES|GrpTRESMins",
    *("normal|1||||", "short|1||02:00:00|cpu=9,gres/gpu=4|billing=600"),
]
CONF = ["ClusterName=test", "PriorityWeightFairshare=1000", "PriorityDecayHalfLife=5:00:00"]


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    """One node of 8 GPUs. Ann's job 3 asks for all of it at hour 1, and at hour 10 still waits."""
    folder = tmp_path_factory.mktemp("why")
    ann, bob = ({"user": name, "account": "physics"} for name in ("ann", "bob"))
    carla, queued = {"user": "carla", "account": "arts"}, {"state": "PENDING"}
    short = {"user": "dmitri", "qos": "short"} | queued
    jobs = [
        job(1, 0, 0, None, 4, cpus=4, minutes=12 * 60, state="RUNNING", **bob),
        job(9, 10 * HOUR, 10 * HOUR, 10 * HOUR, 1, **bob),
        job(2, 0, 0, 4 * HOUR, 3, cpus=3, **carla),
        job(3, HOUR, None, None, 8, priority=5, **ann, **queued),
        job(4, 2 * HOUR, 4 * HOUR, 5 * HOUR, 3, cpus=3, priority=9, **carla),
        job(5, 6 * HOUR, 6 * HOUR, 9 * HOUR, 0, cpus=3, **ann),
        job(6, 7 * HOUR, None, None, 8, priority=9, **carla, **queued),
        job(7, 8 * HOUR, None, None, 8, priority=1, **bob, **queued),
        job(8, 9 * HOUR, None, None, 1, reason="QOSMaxWallDurationPerJobLimit", **short),
        job(10, 9 * HOUR, None, None, 6, reason="QOSMaxGRESPerJob", id="10_[1-9:2%2]", **short),
        job(11, 9 * HOUR, None, None, 1, reason="QOSGrpBillingMinutes", **short),
        job(12, 9 * HOUR, None, None, 1, reason="QOSMaxNodePerJobLimit", **short),
    ]
    files = write(folder, jobs, nodes("n1"), SHARES, CONF, QOS)
    run_cli("ingest", *files, "--timezone", "UTC", "--db", folder / "db")
    return folder / "db"


@pytest.fixture(scope="module")
def lookup(db):
    with open_lookup(db, Config(), Selection(quarter="2026Q1")) as opened:
        yield opened


def story_of(lookup, job_id):
    return tell(lookup, find_jobs(lookup, [job_id])[job_id])


def test_who_was_ahead_and_the_standing_in_fair_share(lookup):
    story = to_plain(story_of(lookup, "3"))
    ahead = story["ahead"]
    assert (story["queued_seconds"], ahead["nodes"], ahead["capacity"]) == (9 * HOUR, 1, 8)
    held = {each["user_name"]: (each["jobs"], each["mean_size"]) for each in ahead["users"]}
    assert held == {"bob": (1, 4), "carla": (2, pytest.approx(3 * 4 / 9))}
    assert ahead["mean_cpus_of_cpu_jobs"] == pytest.approx(3 * 3 / 9)
    assert [ahead[f"started_{kind}"] for kind in ("earlier", "higher", "later")] == [0, 1, 1]
    assert [each["job_id"] for each in ahead["queued"]] == ["6"]
    assert ahead["time_left_seconds"] == [2 * HOUR] * 2

    def used(cpus, start, end):
        return cpus * (2 ** ((end - 10) / 5) - 2 ** ((start - 10) / 5))

    ann, bob, carla = used(3, 6, 9), used(4, 0, 10), used(3, 0, 5)
    standing = story["fair_share"]
    assert [(each["share"], each["used_share"]) for each in standing["levels"]] == [
        (0.75, pytest.approx((ann + bob) / (ann + bob + carla))),
        (1, 1),
        (0.5, pytest.approx(ann / (ann + bob))),
    ]
    # Science is over its share, so Carla goes first however little Ann has used.
    assert (standing["rank"], standing["users"], standing["weight"]) == (2, 3, 1000)


@pytest.mark.parametrize(
    ("job_id", "words"),
    [
        ("8", "limit of 2 h for each job: MaxWall=02:00:00, set on QOS short."),
        ("10", "limit on what one job may ask for: MaxTRES=cpu=9,gres/gpu=4, set on QOS short."),
        ("11", "limit on total use, in minutes: GrpTRESMins=billing=600, set on QOS short."),
    ],
)
def test_the_limit_that_slurms_reason_names_has_its_value(lookup, job_id, words):
    assert f"Held by the {words}" in story_lines(story_of(lookup, job_id))


def test_a_limit_on_something_else_is_not_blamed_and_a_user_is_told_the_rest(lookup):
    assert story_of(lookup, "12").limits == []
    limits = tell_of(lookup, find_whose(lookup, "dmitri", None)).limits
    names = sorted(each.setting.partition("=")[0] for each in limits)
    assert names == ["GrpTRESMins", "MaxTRES", "MaxWall"]


def test_a_task_is_found_in_its_arrays_range(lookup):
    found = find_jobs(lookup, ["10_7", "10_4", "10_11", "1_7"])
    assert {asked: job.attempts[0]["job_id"] for asked, job in found.items()} == {
        "10_7": "10_[1-9:2%2]"
    }


def test_the_example_of_slurms_page_on_fair_tree():
    used = {"harrison": 301, "lennon": 102, "mccartney": 37, "starr": 236}
    beatles = {("beatles", name): amount for name, amount in used.items()}
    shares = {("beatles", None): 500, ("elvis", None): 500, ("elvis", "elvis"): 1}
    tree = Tree({}, shares | dict.fromkeys(beatles, 25), beatles | {("elvis", "elvis"): 554})
    assert [tree.rank(each)[0] for each in [*beatles, ("elvis", "elvis")]] == [5, 3, 2, 4, 1]
    factors = [level.factor for level in tree.levels(("beatles", "lennon"))]
    assert factors == pytest.approx([0.909763, 1.656863], abs=1e-6)


def test_fairshare_parent_removes_a_level_and_a_circle_of_accounts_ends():
    shares = {("a", None): 1, ("b", None): None, ("c", None): 3, ("c", "u"): None}
    tree = Tree({"c": "b", "x": "y", "y": "x"}, shares, {("c", "u"): 5, ("x", "v"): 5})
    account, user = tree.levels(("c", "u"))
    assert (account.within, account.share, account.used_share) == ("root", 0.75, 0.5)
    assert user.factor == math.inf


def test_a_user_and_an_account_with_those_below_it(lookup):
    carla = to_plain(tell_of(lookup, find_whose(lookup, "carla", None)))
    assert (carla["attempts"], carla["still_queued"]) == (3, 1)
    assert carla["seconds_by_cause"]["full"] == (2 + 3) * HOUR
    [waits] = carla["by_partition"]
    assert (waits["count"], waits["mean_seconds"], waits["others_mean_seconds"]) == (2, HOUR, 0)
    science = to_plain(tell_of(lookup, find_whose(lookup, None, "science")))
    assert [each["job_id"] for each in science["longest"]] == ["3", "7"]
    assert find_whose(lookup, "carla", "physics") is None


def test_the_command_wants_one_thing_to_tell_of(db):
    assert "Give a job's id" in run_cli("why", "--db", db, status=2).stderr
    assert "Give a job's id" in run_cli("why", "3", "--user", "ann", "--db", db, status=2).stderr


def test_anonymize_hides_every_name(db):
    text = run_cli("why", "science", "--quarter", "2026Q1", "--anonymize", "--db", db).stdout
    assert not re.search(r"\b(ann|bob|carla|physics|science|arts)\b", text)
    assert len(set(re.findall(r"user-\d", text))) == 3
