"""`slurmcap statements`, on a history whose charges can be worked out on paper.

A GPU-hour costs $1.50, and every job holds one GPU.
"""

import csv
import json
import re
import shutil
import signal
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from html import unescape

import pytest
from histories import DAY, HOUR, job, run_cli, write_export
from hypothesis import given
from hypothesis import strategies as st
from mail.rig import ADMIN, CFO, MailServer, Received, write_config

from slurmcap import pipeline
from slurmcap.config import Config, load_config
from slurmcap.errors import SlurmcapError
from slurmcap.mail.statements import file_stems
from slurmcap.pipeline import nightly, unattended
from slurmcap.pipeline import statements as steps
from slurmcap.pipeline.timetable import statements_due
from slurmcap.quality.results import Check, Quality
from slurmcap.statements.amounts import Amounts
from slurmcap.warehouse.period import Selection

ODD = ["../x", "<script>", "=1+1", "Physics", "charges.csv", "é" * 300]
ODD += ["=?utf-8?q?=0D=0ABcc:_spy@example.org?="]
Q1, Q2, Q3 = (["--quarter", f"2026Q{n}"] for n in (1, 2, 3))
RATE = "[[rates]]\ngpu_hour = 1.5\n"


def own(number, account, day, hours, wait=0):
    user = {"physics": "marie", "history": "herodotus"}.get(account, "somebody")
    return job(number, day * DAY, wait, int(hours * HOUR), account=account, user=user)


JOBS = [
    # Physics: 10 hours in the first quarter, 20 in the second, 1 in the third.
    own(1, "physics", 0, 4, wait=600),
    own(2, "physics", 89.75, 12),  # half of it on either side of 1 April
    own(3, "physics", 120, 14),
    own(4, "physics", 200, 1),
    own(5, "history", 30, 2),
    *(own(10 + n, name, 40, 1 / 3) for n, name in enumerate(ODD)),
    *(own(100 + day, "steady", day, 1) for day in range(0, 276, 5)),
]
LATE = [own(1000, "history", 31, 4), own(1001, "newcomer", 32, 1)]
TO = {name: f"head{n}@example.org" for n, name in enumerate(["physics", "history", *ODD])}


@pytest.fixture(scope="module")
def databases(tmp_path_factory):
    """Before and after the late records."""
    folder = tmp_path_factory.mktemp("statements")
    for name, jobs in {"early": JOBS, "late": LATE}.items():
        site = pipeline.Site(folder / name, Config(timezone="UTC", machine={"threads": 1}))
        if jobs is LATE:
            shutil.copy(folder / "early", site.db)
        pipeline.ingest(site, [write_export(folder / f"{name}.psv", jobs)])
    return folder


class Office:
    def __init__(self, folder, databases, server):
        self.folder, self.databases, self.server = folder, databases, server
        self.load("early")
        self.configure()

    def load(self, name):
        shutil.copy(self.databases / name, self.folder / "slurmcap.duckdb")

    def configure(self, more=RATE, to=TO, keys="", port=None):
        lines = [more, "[statements]", f"finance = {CFO!r}", keys, "[statements.to]"]
        lines += [f"{json.dumps(name)} = {json.dumps(each)}" for name, each in to.items()]
        write_config(self.folder, port or self.server.port, more="\n".join(lines))

    def run(self, *words, status=0):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        return run_cli("statements", "--out", "out", *words, status=status)

    def column(self, name):
        text = (self.folder / "out/charges.csv").read_text("utf-8-sig")
        return {row["account"]: row[name] for row in csv.DictReader(text.splitlines())}

    def page(self, stem):
        html = (self.folder / f"out/{stem}.html").read_text()
        return " ".join(unescape(re.sub(r"(?s)<head>.*</head>|<[^>]*>", " ", html)).split())

    def attached(self, address):
        mails = self.server.inbox(address)
        return [next(each.iter_attachments()).get_payload(decode=True) for each in mails]


@pytest.fixture
def office(tmp_path, databases, server, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Office(tmp_path, databases, server)


def test_each_account_is_told_its_own_and_names_stay_text(office, server, tmp_path):
    office.configure(to=TO | {"stedy": "typo@example.org"})
    said = office.run(*Q1, "--email")
    assert "No address under [statements.to]: steady." in said.stderr
    assert "misspelling): stedy." in said.stderr
    page = office.page("physics")
    assert "$15.00 due Used 10 CPU-hours and 10 GPU-hours." in page
    assert "marie $15.00 10.00 10.00" in page
    assert "gpu $1.50 2026-01-01 2026-03-31" in page
    assert "gpu 2 5 min 9 min 30 s 10 min" in page
    assert not re.search("history|herodotus|steady|somebody", page)

    files = sorted((tmp_path / "out").iterdir())
    assert len({each.name.lower() for each in files}) == len(TO) + 2
    assert all(each.stat().st_mode & 0o077 == 0 for each in [tmp_path / "out", *files])
    on_pages = [
        re.search(r"\$([\d.]+) due", office.page(f.stem)) for f in files if f.stem != "charges"
    ]
    due = office.column("due")
    assert sum(Decimal(each[1]) for each in on_pages) == sum(map(Decimal, due.values())) == 48.5
    assert (due["'=1+1"], due["../x"], due["Physics"]) == ("0.50",) * 3
    assert office.attached(CFO) == [(tmp_path / "out/charges.csv").read_bytes()]

    usual = server.inbox(TO["physics"])[0]
    assert usual["Subject"] == "Statement for 2026Q1 ($15.00): physics on test"
    for name, stem in file_stems(TO).items():
        [mail], html = server.inbox(TO[name]), (tmp_path / f"out/{stem}.html").read_text()
        assert (mail.keys(), mail["To"]) == (usual.keys(), TO[name])
        assert office.attached(TO[name]) == [html.encode()]
        assert f"Statement for {name} on test" in office.page(stem)
        assert "<script>" not in html + mail.get_body(("html",)).get_content()
    assert all(len(each.recipients) == 1 for each in server.received)


def test_what_was_sent_stays_and_every_change_is_charged_once(office, server):
    office.run(*Q1, "--email")
    office.load("late")
    office.run("--from", "2026-01-01", "--to", "2026-03-31", "--email")
    assert (office.column("due")["history"], len(server.received)) == ("3.00", len(TO) + 1)

    office.run(*Q2, "--email")
    assert office.column("due") == {
        "history": "6.00",
        "newcomer": "1.50",
        "physics": "30.00",
        "steady": "28.50",
    }
    assert "No use in this period" in office.page("history")
    assert "2026Q1 Stated before $3.00 2.00 2.00 Now $9.00 6.00 6.00" in office.page("history")

    # From 1 April a GPU-hour turns out to have cost $1.
    office.configure(RATE + "[[rates]]\nsince = 2026-04-01\ngpu_hour = 1")
    office.run("--from", "2026-01-01", "--to", "2026-09-30", "--email")
    names = "charge", "covered_before", "correction", "due"
    assert [office.column(n)["physics"] for n in names] == ["36.00", "35.00", "-10.00", "-9.00"]
    assert office.column("due")["history"] == "0.00"
    assert "$9.00 credited" in server.inbox(TO["physics"])[-1].get_body(("plain",)).get_content()

    office.run(*Q3)
    assert office.column("due") == {"physics": "0.00", "steady": "0.00"}
    office.run("--year", "2026")
    assert [office.column(n)["physics"] for n in names] == ["36.00", "36.00", "", "0.00"]
    assert office.column("due")["steady"] == "1.00"  # its hour on 3 October
    billed = [
        csv.DictReader(each.decode("utf-8-sig").splitlines()) for each in office.attached(CFO)
    ]
    # 37 hours and 20 minutes at $1.50, and 58 hours at $1.
    assert sum(Decimal(row["due"]) for rows in billed for row in rows) == 114


def test_a_rate_that_matches_no_job_is_named(office):
    office.configure(RATE + RATE + 'account = "Fysics"\n')
    assert "'Fysics', and the nearest is" in office.run(*Q1, "--email", "--dry-run").stderr


def test_neither_a_deleted_rate_nor_lost_history_is_a_refund(office, tmp_path):
    office.run(*Q1, "--email")
    office.configure("")
    assert "2026Q1 could not be corrected: no rate" in office.run(*Q2).stderr
    assert office.column("due") == office.column("charge") == {"physics": "", "steady": ""}
    assert "$" not in office.page("physics")

    office.configure()
    (tmp_path / "slurmcap.duckdb").unlink()
    run_cli("ingest", write_export(tmp_path / "some.psv", [JOBS[2], own(9, "physics", 150, 2)]))
    assert "2026Q1 could not be corrected: the database" in office.run(*Q2).stderr
    assert office.column("due") == {"physics": "24.00"}
    assert office.column("is_complete") == {"physics": "false"}
    assert re.search(r"The data covers only 3[23]% of this period", office.page("physics"))


def test_only_a_real_delivery_makes_a_period_final(office, server, tmp_path):
    office.run(*Q1, "--email", "--dry-run")
    assert Received([], (tmp_path / "out/physics.eml").read_bytes()).message["To"] == TO["physics"]
    assert not (tmp_path / "slurmcap-archive").exists()
    server.stop()
    assert "could not be reached" in office.run(*Q1, "--email", status=1).stderr
    server.start()
    with MailServer() as trial:
        office.configure(port=trial.port)
        office.run(*Q1, "--email")
    office.configure(RATE.replace("1.5", "2"))
    office.run(*Q1, "--email")
    assert server.subjects(TO["physics"]) == ["Statement for 2026Q1 ($20.00): physics on test"]


def test_a_period_that_is_not_over_is_not_mailed(office):
    site = pipeline.Site(office.folder / "slurmcap.duckdb", load_config())
    now = datetime(2026, 3, 31, 23, tzinfo=UTC)
    with pytest.raises(SlurmcapError, match="--from 2026-01-01 --to 2026-03-30"):
        steps.statements(site, Selection(quarter="2026Q1"), None, email=True, now=now)


def test_a_bad_address_stops_no_other(office, server):
    server.replies = {TO["../x"]: ["550 No such user"], TO["<script>"]: ["hang up"] * 3}
    office.run(*Q1, "--email", status=1)
    assert len(server.received) == len(TO) - 1
    server.replies = {TO["../x"]: ["550 No such user"]}
    assert f"../x: {TO['../x']} was refused: 550" in office.run(*Q1, "--email", status=1).stderr
    office.configure(to=TO | {"steady": "new@example.org"})
    office.run(*Q1, "--email", "--resend", "history")
    got = sorted(address for each in server.received for address in each.recipients)
    assert got == sorted([*TO.values(), CFO, "new@example.org", TO["history"]])


def test_a_run_that_is_killed_halfway_sends_none_twice_and_skips_none(office, server):
    command = [sys.executable, "-m", "slurmcap", "statements", *Q1, "--email"]
    # Before the server has the third mail, and when it has the sixth but has not yet said so.
    for moment in (("RCPT", 2), ("DATA", 6)):
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL)

        def kill(step, moment=moment, process=process):
            if (step, len(server.received)) == moment:
                process.kill()

        server.on_step = kill
        assert process.wait(300) == -signal.SIGKILL
        assert len(server.received) == moment[1]
    server.on_step = None
    assert office.run(*Q1, "--email").stderr.count("may not have it") == 1
    assert sorted(each.recipients[0] for each in server.received) == sorted([*TO.values(), CFO])


def test_anonymized_statements_name_nobody_and_are_not_mailed(office, tmp_path):
    assert "alias" in office.run(*Q1, "--anonymize", "--email", status=1).stderr
    office.run(*Q1, "--email")
    group = '[[groups]]\nname = "Humanities"\naccounts = ["history"]\n'
    office.configure("review.anonymize = true\n" + RATE + group)
    said = office.run(*Q1).output
    written = "".join(each.name + each.read_text() for each in (tmp_path / "out").iterdir())
    assert not re.search("(?i)humanities|physics|marie|herodotus|steady", said + written)
    assert "15.00" in office.column("due").values()
    assert any(office.column("department").values())
    office.configure("review.anonymize = true\n" + RATE, keys="anonymize = false")
    assert "had been mailed already" in office.run(*Q1, "--email").stdout


def test_other_files_are_left_alone(office, tmp_path):
    office.run(*Q1)
    assert "another run" in run_cli("statements", *Q2, "--out", "out").stderr
    (tmp_path / "out/charges.csv").write_text("my,own\n1,2\n")
    assert "left alone" in run_cli("statements", *Q2, "--out", "out", status=1).stderr


def test_the_schedule_mails_each_period_once(office, server, tmp_path, monkeypatch):
    checks = [Quality("passed", [])]
    monkeypatch.setattr(nightly, "load_new_data", lambda *_: None)
    monkeypatch.setattr(nightly, "check_recent_data", lambda *_: Quality("passed", []))
    monkeypatch.setattr(steps, "validate", lambda *_: checks[-1])
    monkeypatch.setattr(unattended, "_see_to", lambda *_, **__: None)

    def night(day, **to):
        office.configure(to=TO | to, keys='every = "quarter"')
        site = pipeline.Site(tmp_path / "slurmcap.duckdb", load_config())
        outcome = unattended.run_due(site, now=datetime.fromisoformat(f"{day}T12:00Z"))
        return [each.title for each in outcome.problems if "statements" in each.title]

    checks.append(Quality("blocked", [Check("export", "Users", "failed", True, "One user")]))
    assert night("2026-04-04") == ["The statements of 2026Q1 have not all gone out"]
    checks.pop()
    server.replies[TO["history"]] = ["550 Mailbox closed"]
    assert "The statements of 2026Q1 need a look" in night("2026-04-05")
    assert "[statements.to]: steady" in server.inbox(ADMIN)[-1].get_content()
    assert night("2026-07-04", steady="new@example.org") == []
    assert night("2027-01-04", steady=[]) == ["The statements of 2026Q4 have not all gone out"]

    def periods(address):
        return [subject.split()[2] for subject in server.subjects(address)]

    assert periods(TO["physics"]) == ["2026Q1", "2026Q2", "2026Q3"]
    assert (periods(TO["history"]), periods("new@example.org")) == (["2026Q1"], ["2026Q2"])


@pytest.mark.parametrize(
    ("every", "first_month", "since", "now", "due"),
    [
        ("month", 1, None, "2026-03-04T06:59Z", [("2026-01-01", "2026-01-31", None)]),
        ("quarter", 2, None, "2026-02-04T07:00Z", [("2025-11-01", "2026-01-31", "2026Q4")]),
        ("year", 7, None, "2026-12-31T00:00Z", [("2025-07-01", "2026-06-30", "2026")]),
        ("year", 1, date(2026, 4, 1), "2026-12-31T00:00Z", []),
        (
            *("month", 1, date(2025, 12, 1), "2026-02-04T07:00Z"),
            [("2025-12-01", "2025-12-31", None), ("2026-01-01", "2026-01-31", None)],
        ),
    ],
)
def test_which_statements_are_due(every, first_month, since, now, due):
    config = Config(timezone="UTC", first_month=first_month, statements={"every": every})
    found = statements_due(config, since, datetime.fromisoformat(now))
    assert [(str(days.first), str(days.last), s.quarter) for days, s in found.items()] == due


@given(st.lists(st.floats(0, 1e7), min_size=1))
def test_rounded_rows_add_up_to_their_total(charges):
    rows = [(None, None, None, each) for each in charges]
    total = Amounts.rounded(rows)
    parts = [each.charge for each in total.divided_among(rows)]
    assert sum(parts) == total.charge
    assert all(abs(float(a) - b) <= 0.016 for a, b in zip(parts, charges, strict=True))


@given(st.sets(st.text("aA./_+ \n", min_size=1, max_size=3) | st.text(min_size=1)))
def test_no_two_accounts_share_a_file(accounts):
    stems = file_stems(accounts).values()
    assert len(set(map(str.lower, stems))) == len(accounts)
    assert all(re.fullmatch(r"\w[\w.+-]{0,99}", each, re.ASCII) for each in stems)


def test_the_universitys_statements(university, tmp_path):
    """Against the totals in the data's own description."""
    rates = Config(rates=[{"cpu_hour": 0.02, "gpu_hour": 0.9}]).rates
    config = university.config.model_copy(update={"rates": rates, "archive": tmp_path / "archive"})
    steps.statements(pipeline.Site(university.db, config), Selection(quarter="2026Q3"), tmp_path)
    rows = list(csv.DictReader((tmp_path / "charges.csv").read_text("utf-8-sig").splitlines()))
    charged = sum(float(row["due"]) for row in rows if row["department"] == "cs")
    assert charged == pytest.approx(424_580.7 * 0.02 + 34_441.1 * 0.9, rel=1e-3)
    for row in rows:
        page = (tmp_path / f"{row['account']}.html").read_text()
        assert f"${Decimal(row['due']):,} due" in page
        assert set(re.findall(r"\b[a-z]+\d\d\b", page)) & {r["account"] for r in rows} == {
            row["account"]
        }
    assert re.search(r"9\d% of the GPU-hours were held", (tmp_path / "bio02.html").read_text())
    assert "The jobs that left most unused" in (tmp_path / "econ01.html").read_text()
