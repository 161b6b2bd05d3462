"""The manual says what the program does: its commands run, and nothing is left out of it."""

import re
import runpy
import shlex
import shutil
import tomllib
from pathlib import Path
from typing import get_args

import pytest
from histories import DAY, HOUR, job, run_cli, write_export
from pydantic import BaseModel

from slurmcap.config import Config, Target
from slurmcap.demo import write_history
from slurmcap.units import parse_duration

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ON_THE_DEMO = ROOT / "docs" / "scenarios.md"
MANUAL = "\n".join(page.read_text() for page in PAGES)
# These need Slurm, a mail server or a benchmark's results. Their own tests run them.
NEEDS_A_SITE = re.compile(
    r"slurmcap (collect(?! --print)|send|schedule|serving sweep|.*--email$|.*--resend)|/raw"
)


def blocks(language, text):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands(page):
    text = page.read_text()
    lines = [line for block in blocks("sh", text) for line in block.splitlines()]
    lines += [line[2:] for block in blocks("console", text) for line in block.splitlines()[:1]]
    return [line.partition("  #")[0].strip() for line in lines if line.startswith("slurmcap ")]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Two quarters of a synthetic cluster, with the names and files that the examples use."""
    folder = tmp_path_factory.mktemp("manual")
    jobs = [
        job(n, 89 * DAY + n * 9 * HOUR, n % 7 * 60, 20 * HOUR, qos=("normal", "low")[n % 2], gpus=2)
        for n in range(1, 495)
    ]
    shutil.copy(write_export(folder / "jobs.psv", jobs), folder / "jobs.txt")
    (folder / "steps.csv").write_text("\n".join(str(1 + n % 17 / 50) for n in range(200)))
    (folder / "slurmcap.toml").write_text(
        'timezone = "UTC"\n[mail]\nto = ["a@example.org"]\nadmin = ["b@example.org"]\n'
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run_cli("ingest", "jobs.psv")
        yield folder


@pytest.mark.parametrize(
    "command", sorted({each for page in PAGES if page != ON_THE_DEMO for each in commands(page)})
)
def test_each_command_runs(site, command):
    arguments = shlex.split(command.replace("\\$", "$"))[1:]
    if command == "slurmcap init":
        assert "slurmcap.toml" in run_cli("init", status=1).stderr  # This site already has one.
    elif NEEDS_A_SITE.search(command):
        # Click refuses an unknown option before it acts on --help.
        assert "Usage:" in run_cli(*arguments, "--help").stdout
    else:
        assert run_cli(*arguments).output or Path(arguments[-1]).read_text()


def test_the_scenarios_come_out_as_their_page_shows(cli):
    text = ON_THE_DEMO.read_text()
    make, compare = (shlex.split(each)[1:] for each in commands(ON_THE_DEMO))
    # The demo's history without its review, which has tests of its own.
    assert make == ["demo"]
    cli("ingest", *write_history(Path("demo")).files, *compare[2:])
    Path(compare[1]).write_text(blocks("toml", text)[0])
    printed = cli(*compare).stdout

    def first_table(output):
        rows = output.partition("-\n")[2].partition("\n\n")[0]
        return [re.split(r"  +", row) for row in rows.splitlines()]

    for shown, found in zip(*map(first_table, (*blocks("console", text), printed)), strict=True):
        assert (shown[0], shown[2:]) == (found[0], found[2:])
        waits = [parse_duration(row[1].partition("(")[0]) for row in (shown, found)]
        assert waits[0] == pytest.approx(waits[1], rel=0.25)
    assert all(line in printed for line in blocks("text", text)[0].splitlines())


def test_the_notebook_example_runs(site):
    [code] = blocks("python", MANUAL)
    exec(code, found := {})
    assert found["waits"].columns == ["tier", "wait_seconds"]
    assert found["waits"].height > 200


@pytest.mark.parametrize("text", blocks("toml", MANUAL), ids=lambda text: text.split()[0])
def test_each_config_is_valid(text):
    assert Config.model_validate(tomllib.loads(text)).model_fields_set


def keys(kind):
    if kind is Target:  # It is written as one text: p95=2h.
        return
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            yield field.alias or name
            yield from keys(field.annotation)
    for each in get_args(kind):
        yield from keys(each)


def test_every_config_key_is_in_the_manual():
    spelt = {key: (key, "--" + key.replace("_", "-")) for key in keys(Config)}
    words = set(re.findall(r"[\w-]+", " ".join(re.findall(r"```.*?```|`.*?`", MANUAL, re.DOTALL))))
    assert [key for key, ways in spelt.items() if not words & set(ways)] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings}


def test_the_generated_pages_are_current():
    generate = runpy.run_path(str(ROOT / "docs" / "generate.py"))
    for name in ("commands", "schema", "json"):
        assert generate[name]() == (ROOT / "docs" / f"{name}.md").read_text(), "run `make docs`"
