"""The usage view: against paper, sreport, and the scheduler that made the university."""

import csv
from datetime import date

import pytest
from histories import opened
from pydantic import ValidationError

import slurmcap
from slurmcap.config import Config
from slurmcap.warehouse.quarters import quarter_or_year

HEADER = "JobID|User|Account|Partition|State|Submit|Start|End|ElapsedRaw|Suspended|AllocTRES"
CPUS, GPUS = "billing=2,cpu=2,node=1", "billing=30,cpu=4,gres/gpu=2,node=1"


def row(number, user, start, end, tres=CPUS, account="lab", state="COMPLETED", **rest):
    """The times are New York's, of 2026."""
    start, end = f"2026-{start}", f"2026-{end}" if end else "Unknown"
    partition = rest.get("partition", "gpu" if tres == GPUS else "cpu")
    spent = rest.get("elapsed", ""), rest.get("suspended", "00:00:00")
    return "|".join(
        map(str, [number, user, account, partition, state, start, start, end, *spent, tres])
    )


JOBS = [
    row(1, "midnight", "02-02T22:00:00", "02-03T03:00:00"),
    row(2, "to_midnight", "02-02T20:00:00", "02-03T00:00:00"),
    row(3, "spring", "03-07T23:00:00", "03-09T00:30:00"),
    row(4, "autumn", "10-31T23:30:00", "11-02T01:00:00"),
    row(5, "july", "06-30T21:00:00", "07-01T05:00:00", GPUS),
    row(6, "july_cpu", "06-30T23:00:00", "07-01T01:00:00"),
    row(7, "suspended", "04-01T10:00:00", "04-01T14:00:00", elapsed=3600, suspended="03:00:00"),
    row(8, "requeued", "04-02T10:00:00", "04-02T11:00:00", state="REQUEUED"),
    row(8, "requeued", "04-03T10:00:00", "04-03T13:00:00"),
    row(9, "running", "11-02T22:00:00", None, state="RUNNING", elapsed=5 * 3600),
    row(10, "early", "01-05T10:00:00", "01-05T11:00:00"),
    row(11, "owner", "04-06T10:00:00", "04-06T11:00:00", GPUS, "smith", partition="condo"),
    row(12, "outside", "04-06T10:00:00", "04-06T11:00:00", GPUS, "guest"),
    row(13, "outside_old", "04-06T10:00:00", "04-06T11:00:00", "cpu=2,node=1", "guest"),
    row(14, "nobody", "04-06T10:00:00", "04-06T11:00:00", account=""),
]
TREE = """Account|User|ParentName|Share
root|||1
science||root|3
physics||science|1
lab||physics|1
lab|midnight||1
medicine||root|1
smith||medicine|1
imaging||medicine|1
"""
SETTINGS = {
    "timezone": "America/New_York",
    "groups": [
        {"name": "Health", "accounts": "med*"},
        {"name": "Core facilities", "accounts": ["imaging"]},
    ],
    "rates": [
        {"since": "2026-02-01", "cpu_hour": 0.1},
        {"since": "2026-02-01", "gpu_hour": 1},
        {"since": "2026-02-01", "partition": "condo", "cpu_hour": 0},
        {"since": "2026-03-01", "account": "guest", "billing_hour": 0.5},
        {"since": "2026-07-01", "gpu_hour": 3},
    ],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("paper")


@pytest.fixture(scope="module")
def paper(folder):
    (folder / "jobs.psv").write_text("\n".join([HEADER, *JOBS]) + "\n")
    (folder / "tree.psv").write_text(TREE)
    with opened(folder, [folder / "jobs.psv", folder / "tree.psv"], SETTINGS) as history:
        history.compute("usage", "attempt_efficiency")
        yield history.con


def by_day(con, user, column):
    query = f"select strftime(day, '%m-%d'), {column} from usage where user_name = ?"
    return dict(con.execute(query, [user]).fetchall())


@pytest.mark.parametrize(
    ("user", "hours"),
    [
        ("midnight", {"02-02": 2, "02-03": 3}),
        ("to_midnight", {"02-02": 4}),
        ("spring", {"03-07": 1, "03-08": 23, "03-09": 0.5}),
        ("autumn", {"10-31": 0.5, "11-01": 25, "11-02": 1}),
        ("suspended", {"04-01": 4}),  # as sreport counts it
        ("requeued", {"04-02": 1, "04-03": 3}),
        ("running", {"11-02": 2, "11-03": 3}),
    ],
)
def test_hours_fall_on_the_local_days_when_a_job_ran(paper, user, hours):
    assert by_day(paper, user, "cpu_hours / 2") == hours


@pytest.mark.parametrize(
    ("user", "charges"),
    [
        ("july", {"06-30": 3 * (4 * 0.1 + 2 * 1), "07-01": 5 * 2 * 3}),
        ("july_cpu", {"06-30": 0.2, "07-01": 0.2}),  # a price for GPUs alone is not its rate
        ("early", {"01-05": None}),
        ("owner", {"04-06": 0}),  # of one date, the rate with more conditions
        ("outside", {"04-06": 30 * 0.5}),
        ("outside_old", {"04-06": None}),  # its billing is unknown, not nothing
    ],
)
def test_a_charge_is_at_the_rate_of_its_day(paper, user, charges):
    assert by_day(paper, user, "charge") == pytest.approx(charges)
    known = [each for each in charges.values() if each is not None]
    query = "select charge from attempt_efficiency where user_name = ?"
    assert paper.execute(query, [user]).fetchall() == [
        (pytest.approx(sum(known)) if known else None,)
    ]


def test_departments(paper):
    found = paper.sql("select account, (department, source) from account_departments").fetchall()
    assert dict(found) == {
        "root": ("root", "associations"),
        **dict.fromkeys(("science", "physics", "lab"), ("science", "associations")),
        **dict.fromkeys(("medicine", "smith"), ("Health", "config")),
        "imaging": ("Core facilities", "config"),  # its own name counts before its parent's
        "guest": ("guest", "own name"),
    }
    assert by_day(paper, "nobody", "(department, cpu_hours)") == {"04-06": (None, 2)}


@pytest.mark.parametrize(
    ("rates", "problem"),
    [
        ([{"partition": "gpu"}], "give `cpu_hour`"),
        ([{"gpu_hour": 1}, {"gpu_hour": 2}], "same date and conditions"),
    ],
)
def test_rates_that_say_nothing_or_two_things_are_refused(rates, problem):
    with pytest.raises(ValidationError, match=problem):
        Config.model_validate({"rates": rates})


@pytest.mark.parametrize(
    ("label", "first_month", "first_day"),
    [
        ("2026", 1, date(2026, 1, 1)),
        ("fy2026", 7, date(2025, 7, 1)),
        ("2026q2", 7, date(2025, 10, 1)),
    ],
)
def test_a_year_is_its_four_quarters(label, first_month, first_day):
    assert quarter_or_year(label, first_month).first_day == first_day


def test_a_year_and_dates_are_periods(paper, folder, cli):
    db = folder / "history.duckdb"
    said = cli("sql", "select label, kind, from_at, to_at from period", "--year", 2026, "--db", db)
    assert "2026 year 2026-01-01 00:00:00-05:00 2027-01-01" in " ".join(said.stdout.split())
    both = cli("sql", "from period", "--year", 2026, "--quarter", "2026Q1", status=2)
    assert "either --quarter or --year" in both.stderr
    with slurmcap.connect(db, first_day="2026-06-30", last_day=date(2026, 6, 30)) as con:
        assert con.sql("select sum(gpu_hours) from period_attempts").fetchall() == [(6,)]
    with pytest.raises(slurmcap.SlurmcapError, match="not a date"):
        slurmcap.connect(db, first_day="30/06/2026")


@pytest.mark.parametrize(("version", "counted_twice"), [("25.11", 0), ("22.05", 20)])
def test_it_agrees_with_sreport_by_account(data, tmp_path, version, counted_twice):
    """Slurm 22.05 counts the time before a resize twice: 4,813 GPU-seconds for a true 4,793."""
    lab = data / "slurm-lab" / version
    lines = (lab / "sreport/account_by_user.psv").read_text().splitlines()[4:]
    theirs = {
        (each["Account"], each["Login"] or None): int(each["Used"])
        for each in csv.DictReader(lines, delimiter="|")
        if each["Account"] != "root"
    }
    with opened(tmp_path, [lab / "closed/core_X_D.psv"]) as history:
        history.compute("usage")
        [resized] = history.con.sql(
            "select account, user_name from attempts where is_continuation"
        ).fetchall()
        summed = history.con.sql(
            "select (account, user_name), sum(gpu_hours) * 3600 from usage "
            "group by account, rollup (user_name)"
        )
        ours = dict(summed.fetchall())
    for key in (resized, (resized[0], None)):
        theirs[key] -= counted_twice
    assert ours == pytest.approx(theirs)
