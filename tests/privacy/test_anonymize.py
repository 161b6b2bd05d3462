"""`review --anonymize` on a synthetic site that names everything after its people."""

import json
import random
import re
import shutil
from base64 import b64decode
from pathlib import Path

import pytest
from histories import HOUR, START, stamp
from mail.rig import DIRECTOR, MailServer, write_config

from slurmcap.config import Config
from slurmcap.pipeline import Site, ingest
from slurmcap.warehouse import views
from slurmcap.warehouse.history import open_period
from slurmcap.warehouse.period import Selection

pytestmark = pytest.mark.usefixtures("_no_pdf")

SUITE = """
expectations:
  - type: expect_column_values_to_be_in_set
    kwargs: {{column: qos, value_set: [normal, {lab}_hi]}}
  - type: expect_column_values_to_be_in_set
    kwargs: {{column: user_name, value_set: [{user}]}}
"""
SETTINGS = """
quality.suites = "own.yml"
tiers = [{{name = "{lab} first", qos = "{lab}_*", target = "p95=1h"}}, {{name = "rest", target = "p95=4h"}}]
classes = [{{name = "by {ruled}", user = ["{ruled}", "{user}"]}}]
cost = {{gpu_hour = 1, pools = [{{pool = "{condo}*", gpu_hour = 3}}]}}
plan.projects = [{{name = "{listed}'s grant", pool = "{condo}100", gpus = 2, since = 2026-04-01}}]
serving = [{{name = "{user}-chat", pool = "{condo}100", rate = 1, service_rate = 2, target = "p95=1s"}}]
groups = [{{name = "{dean} institute", accounts = ["{lab}", "{condo}*"]}}]
rates = [{{gpu_hour = 1}}, {{account = "{lab}*", job_name = "{user}", gpu_hour = 2}}]
review.notes.2026Q1 = "{USER} had a deadline, as had {listed}, {booked}, {dean} and {ruled}."
review.exclude = [{{from = 2026-01-05, to = 2026-01-05, reason = "/scratch/{user}tmp was full"}}]
"""  # noqa: E501


@pytest.fixture
def _no_pdf(monkeypatch):
    """It is printed from the page."""
    monkeypatch.setattr("slurmcap.review.pdf.find_spec", lambda name: None)


def write_site(folder, seed):
    """Gives the names. Some are known only from associations, a reservation or the config."""
    draw = random.Random(seed)
    roles = ("user", "lab", "condo", "listed", "booked", "ruled", "dean")
    names = {role: "".join(draw.choices("bdfgkqvxz", k=draw.randint(5, 8))) for role in roles}
    user, lab, condo, listed, booked, *_ = names.values()
    cluster, hosts = f"{lab}hpc", {"t4": "big", f"{condo}100": f"{condo}-n"}
    lines = [
        "Cluster|JobID|User|Account|Partition|QOS|State|Submit|Eligible|Start|End|TimelimitRaw|"
        "NodeList|AllocTRES|Constraints|JobName"
    ]
    free_at = {(gpu, number): 0 for gpu in hosts for number in (1, 2)}
    for job in range(1, 240):
        at, (gpu, number) = job * 9 * HOUR, draw.choice(list(free_at))
        start = max(at, free_at[gpu, number])
        end = free_at[gpu, number] = start + draw.randrange(HOUR, 50 * HOUR)
        # The short and common names must not garble anything, and `health` is a word of outages.
        who, account = draw.choice([user, "a", "slurm"]), draw.choice([lab, condo, "gpu", "health"])
        cells = [
            *(cluster, job, who, account, "main" if gpu == "t4" else condo.title()),
            *(draw.choice(["normal", f"{lab}_hi"]), draw.choice(["COMPLETED"] * 9 + ["NODE_FAIL"])),
            *(stamp(at), stamp(at), stamp(start), stamp(end), 3000, f"{hosts[gpu]}[{number}]"),
            *(f"cpu=4,node=1,gres/gpu=4,gres/gpu:{gpu}=4", "" if gpu == "t4" else f"{lab}ib", user),
        ]
        lines.append("|".join(map(str, cells)))
    since = int(START.timestamp()) + 20 * 24 * HOUR
    files = {
        f"{user}.psv": [*lines, f"{cluster}|999|{user}"],
        "slurm.conf": [
            f"ClusterName={cluster}",
            "NodeName=big[1-2] CPUs=32 Gres=gpu:t4:4",
            f"NodeName={condo}-n[1-2] CPUs=32 Gres=gpu:{condo}100:4 Features={lab}ib",
            "PartitionName=main Nodes=big[1-2] Default=YES",
            f"PartitionName={condo.title()} Nodes={condo}-n[1-2]",
        ],
        "associations.txt": [
            "Cluster|Account|User|Partition|Share|ParentName|GrpTRES|QOS",
            f"{cluster}|{lab}|||1|root|gres/gpu=12|normal,{lab}_hi",
            f"{cluster}|{lab}|{listed}||1|||normal,{lab}_hi",
        ],
        "events.txt": [
            "Cluster|NodeName|TimeStart|TimeEnd|State|TRES|Reason",
            f"{cluster}|{condo}-n1|{since}|{since + 600}|DRAIN|gres/gpu=4|health: {user.title()}",
        ],
        "reservations.txt": [
            f"ReservationName={booked}_class StartTime={stamp(0)} EndTime={stamp(HOUR)}",
            f"   Nodes=big1 NodeCnt=1 Users={booked} Accounts=(null)",
        ],
    }
    (folder / "in").mkdir()
    for name, content in files.items():
        (folder / "in" / name).write_text("\n".join(content) + "\n")
    (folder / "own.yml").write_text(SUITE.format(**names))
    return names


def found(names, *texts):
    links = [
        b64decode(each).decode() for t in texts for each in re.findall(r"8;base64,([^\"]+)", t)
    ]
    without_pictures = (re.sub(r"base64,[^\"]+", "", text) for text in texts)
    return set(re.findall("|".join(names), " ".join([*without_pictures, *links]).lower()))


def figures(value):
    """Every number in it, sorted, since names decide the order of a table."""
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return sorted(each for part in parts for each in figures(part))
    return [round(value, 6)] if isinstance(value, int | float) else []


def test_no_name_survives_in_any_output_and_no_figure_changes(cli, tmp_path):
    names = write_site(tmp_path, seed=1)
    settings = SETTINGS.format(**names, USER=names["user"].upper())
    with MailServer() as server:
        write_config(tmp_path, server.port, more=settings, hold_for_approval=True)
        said = cli("review", "in", "--anonymize", "--email", "--out", "hidden").output
        notice = " ".join(server.received[0].message.get_body(("plain",)).get_content().split())
        said += cli(*re.search(r"`slurmcap (send[^`]*)`", notice)[1].split()).output
    cli("review", "--out", "named")
    assert len(server.inbox(DIRECTOR)) == 1
    mails = [
        f"{each.message['Subject']} {part.get_filename()} {part.get_content()}"
        for each in server.received
        for part in each.message.walk()
        if part.get_content_maintype() == "text"
    ]
    named, hidden = (
        [p.read_text() for p in sorted(Path(f).iterdir())] for f in ("named", "hidden")
    )
    assert found(names.values(), *named) == set(names.values())
    assert found(names.values(), said, *hidden, *mails) == set()

    before, after = json.loads(named[1]), json.loads(hidden[1])
    assert {key: figures(after[key]) for key in after} == {k: figures(before[k]) for k in before}
    assert after["resource"] == "gpu"
    assert "had a deadline" in after["memo"]["notes"][0]
    statuses = [[check["status"] for check in r["quality"]["checks"]] for r in (before, after)]
    assert statuses[0] == statuses[1]
    assert statuses[1][-3:-1] == ["passed", "failed"]
    assert [each.name for each in Path("slurmcap-archive/reviews").iterdir()] == [before["cluster"]]


def test_no_view_shows_a_name(tmp_path):
    """So a new section is safe, whatever it reads. An attempt's id is never shown."""
    names = write_site(tmp_path, seed=2)
    groups = [{"name": f"{names['dean']} institute", "accounts": names["lab"]}]
    config = Config.model_validate(
        {"timezone": "UTC", "groups": groups, "review": {"anonymize": True}}
    )
    ingest(Site(tmp_path / "db", config), [tmp_path / "in"])
    with open_period(tmp_path / "db", config, Selection()) as history:
        for view in views.stored() & views.catalog().keys() - {"slurm_settings"}:
            shown = [name for name in history.columns(view) if not name.endswith("attempt_id")]
            rows = history.con.table(view).select(*shown).select("columns(*)::varchar")
            text = str(rows.fetchall())
            assert (view, found(names.values(), text)) == (view, set())


def test_the_reported_case(cli, data, tmp_path):
    for file in (data / "defaults" / "names").iterdir():
        shutil.copyfile(file, tmp_path / file.name)
    files = ("jobs.psv.gz", "slurm.conf", "events.txt")
    said = cli("review", *files, "--anonymize", "--no-plan", "--json").output
    names = ("zelda", "quimby", "kowalski", "okonkwo", "nakamura")
    assert found(names, said, (tmp_path / "review.html").read_text()) == set()
