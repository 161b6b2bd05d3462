"""`slurmcap schedule` with its own Prefect server, and a mail server that lets it down.

The story is played once, since each start of Prefect costs seconds. The tests read what happened.
"""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from aiosmtpd.smtp import AuthResult
from flows.processes import CAPACITY, ROOT, Api, clean_environment, drop_export, running, wait_for
from mail.rig import (
    ADMIN,
    CFO,
    DIRECTOR,
    MailServer,
    assert_images_resolve,
    free_port,
    write_config,
)

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data")

SMTP_PASSWORD = "only-for-the-mail-server"
TRACE = ["strace", "-DDf", "--seccomp-bpf", "-e", "trace=connect,bind,sendto,sendmsg,sendmmsg"]


def let_in(server, session, envelope, mechanism, login):
    return AuthResult(success=login.password.decode() == SMTP_PASSWORD, handled=False)


@pytest.fixture(scope="module")
def story(tmp_path_factory, require):
    require(shutil.which("strace"), "strace")
    folder, port = tmp_path_factory.mktemp("site"), free_port()
    environment = clean_environment(
        SLURMCAP_SMTP_PASSWORD=SMTP_PASSWORD,
        PREFECT_RUNNER_POLL_FREQUENCY="3",
        PREFECT_TASKS_DEFAULT_RETRY_DELAY_SECONDS="4",
        PREFECT_TASKS_DEFAULT_RETRIES="50",
    )
    command = [*TRACE, "-s0", "-o", "network.trace", "slurmcap", "schedule"]
    with MailServer(authenticator=let_in, auth_require_tls=False) as mail:
        # A sixth field is seconds.
        schedule = {"port": port, "nightly": "* * * * * */20"}
        write_config(folder, mail.port, schedule, CAPACITY, user="ana")
        with running(command, folder, environment, "schedule") as service:
            login = wait_for((folder / "slurmcap-archive/prefect/password").read_text, "a password")
            told = SimpleNamespace(
                folder=folder, port=port, mail=mail, api=Api(port, login.strip())
            )
            play(told, service)
            told.service = service
            yield told


def play(story, service):
    api, mail = story.api, story.mail
    [story.empty_run, *_] = wait_for(lambda: api.runs("FAILED"), "the first run", service)
    wait_for(lambda: mail.inbox(ADMIN), "an alert", service)

    mail.stop()
    story.quarter = drop_export(story.folder)

    def retrying(step):
        tasks = ((run, api.tasks(run).get(step)) for run in api.runs("RUNNING"))
        return next((run for run, task in tasks if task and task["run_count"] > 1), None)

    story.killed_run = wait_for(lambda: retrying("mail_review"), "a retry of the mail", service)
    os.kill(child_running(service, story.killed_run), signal.SIGKILL)
    mail.start()

    def later_runs():
        return {run["id"] for run in api.runs("RUNNING", "COMPLETED")} - {story.killed_run["id"]}

    wait_for(lambda: len(later_runs()) >= 2, "two more runs", service)
    # The tests below need only the server.
    for each in api.list("deployments"):
        api.post(f"deployments/{each['id']}/pause_deployment", tuple(api.login.split(":")))
    wait_for(lambda: len(api.runs("COMPLETED")) >= 2, "their end", service)


def child_running(service, run):
    listed = subprocess.check_output(["ps", "-o", "pid=", "--ppid", str(service.pid)], text=True)
    for pid in listed.split():
        with open(f"/proc/{pid}/environ", "rb") as environment:  # noqa: PTH123
            if run["id"].encode() in environment.read():
                return int(pid)
    raise AssertionError("the run has no process")


def in_turn(story, *commands, **environment):
    """Each script's exit status and errors."""
    joined = {"PREFECT_API_URL": story.api.url, "PREFECT_API_AUTH_STRING": story.api.login}
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("in_turn.py"), ROOT / "flows"],
        input="\n".join(commands),
        cwd=story.folder,
        env=clean_environment(**joined | environment),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    print(done.stdout)
    return [SimpleNamespace(**each) for each in json.loads(done.stdout)]


def test_the_review_arrives_once_after_an_outage_a_kill_and_a_repeat(story):
    [got] = [each for each in story.mail.received if ADMIN not in each.recipients]
    assert got.recipients == [DIRECTOR, CFO]
    assert story.quarter in got.message["Subject"]
    assert_images_resolve(got.message)
    fired = [story.killed_run, *story.api.runs("COMPLETED")[:2]]
    assert all(run["auto_scheduled"] for run in fired)


def test_the_admin_hears_of_the_failure_and_of_the_kill(story):
    assert story.mail.subjects(ADMIN) == [
        "[slurmcap] Loading new data failed",
        "[slurmcap] A run was cut off",
    ]


def test_runs_show_their_steps_and_retry_only_what_can_pass(story):
    steps = {"load_new_data", "check_recent_data", "validate", "render", "archive_review"}
    assert steps <= set(story.api.tasks(story.killed_run))
    refused = story.api.tasks(story.empty_run)["load_new_data"]
    assert (refused["state_type"], refused["run_count"]) == ("FAILED", 1)
    assert "Traceback" not in (story.folder / "schedule.log").read_text()


def test_the_checks_and_the_memo_are_artifacts(story):
    artifacts = {each["key"]: each["data"] for each in story.api.list("artifacts")}
    quarter = story.quarter.lower()
    assert story.quarter in artifacts[f"slurmcap-memo-{quarter}"]
    for key in ("latest", quarter):
        checks = json.loads(artifacts[f"slurmcap-data-quality-{key}"])
        assert "passed" in {each["status"] for each in checks}


def test_the_api_needs_its_password_which_only_the_owner_can_read(story):
    story.api.assert_needs_password()
    assert (story.folder / "slurmcap-archive/prefect/password").stat().st_mode & 0o077 == 0


def test_nothing_but_loopback_is_used(story):
    trace = (story.folder / "network.trace").read_text()
    assert f"htons({story.mail.port})" in trace
    assert set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace)) <= {"127.0.0.1", "::1"}


def test_the_mail_password_is_written_nowhere(story):
    files = [path for path in story.folder.rglob("*") if path.is_file()]
    assert any(path.name == "prefect.db" for path in files)
    assert [path for path in files if SMTP_PASSWORD.encode() in path.read_bytes()] == []


def finished_tasks(story, run, last_step):
    """Tasks reach the API a moment after their flow has ended."""

    def found():
        tasks = story.api.tasks(run)
        is_done = last_step in tasks and all(each["end_time"] for each in tasks.values())
        return is_done and {each["name"] for each in tasks.values()}

    return wait_for(found, "its steps")


@pytest.fixture(scope="module")
def scripts(story):
    """The scripts in flows/, on the story's server as a site's own."""
    folder = story.folder
    (folder / "blocked/review.json").mkdir(parents=True)
    for name in ("hidden", "office"):
        (folder / name).mkdir()
    hidden = 'timezone = "UTC"\nmachine.threads = 1\nreview.anonymize = true\n'
    (folder / "hidden/site.toml").write_text(hidden)
    jobs = (folder / "drop/jobs.csv").read_text().replace(",u1,", ",zelda,")
    (folder / "hidden/zelda.csv").write_text(jobs)

    own = f"--db other.duckdb --quarter {story.quarter}"
    zeldas = "--db hidden/zelda.duckdb --config hidden/site.toml"
    commands = {
        "failed": f"review.py drop/jobs.csv {own} --out blocked",
        "again": f"review.py drop/jobs.csv {own} --out out",
        "statements": f"statements.py {own} --config office/slurmcap.toml --out office/out --email",
        "hidden": f"review.py hidden/zelda.csv {zeldas} --cluster zeldalab --out hidden",
        "lost": f"ingest.py hidden/zelda-lost.csv {zeldas}",
    }
    with MailServer() as mail:
        write_config(folder / "office", mail.port, more=f"statements.finance = {CFO!r}")
        ended = in_turn(story, *commands.values())
    return SimpleNamespace(mail=mail, **dict(zip(commands, ended, strict=True)))


@pytest.fixture(scope="module")
def tries(story, scripts):
    """The review script, which first fails at its very last step and is then run again."""
    assert (scripts.failed.status, scripts.again.status) == (1, 0)
    assert "review.json" in scripts.failed.errors
    flows = {"name": {"any_": ["slurmcap-review"]}}
    return story.api.list("flow_runs", flows=flows, sort="START_TIME_ASC")[:2]


def test_the_review_script_runs_as_a_flow_on_a_sites_server(story, tries):
    assert json.loads((story.folder / "out/review.json").read_text())["totals"]["attempts"] > 170
    assert [run["state_type"] for run in tries] == ["FAILED", "COMPLETED"]
    assert tries[1]["parameters"]["files"] == ["drop/jobs.csv"]


def test_each_task_names_its_file_or_period_and_a_retry_does_not_plan_again(story, tries):
    first, second = (finished_tasks(story, run, "render") for run in tries)
    steps = "validate", "explain_and_replay", "measure", "file_plan", "render"
    period = f"default {story.quarter} (other.duckdb)"
    assert second == {"ingest: jobs.csv (other.duckdb)", *(f"{each}: {period}" for each in steps)}
    assert first == second | {f"weigh_options: {period}"}
    assert json.loads((story.folder / "out/review.json").read_text())["plan"]["verdict"]

    scheduled = story.api.tasks(story.killed_run)
    assert scheduled["load_new_data"]["name"] == "load_new_data: drop (slurmcap.duckdb)"
    assert story.quarter in scheduled["mail_review"]["name"]


def test_the_statements_script_mails_as_a_flow(story, scripts):
    assert scripts.statements.status == 0
    assert scripts.mail.subjects(CFO) == [f"Charges, {story.quarter}"]
    [run] = story.api.list("flow_runs", flows={"name": {"any_": ["slurmcap-statements"]}})
    assert finished_tasks(story, run, "mail_statements") == {
        f"{step}_statements: default {story.quarter} (other.duckdb)" for step in ("write", "mail")
    }


def test_under_anonymize_no_name_reaches_the_server(story, scripts):
    assert (scripts.hidden.status, scripts.lost.status) == (0, 1)
    runs = [run for run in story.api.runs("COMPLETED", "FAILED") if not run["deployment_id"]][-2:]
    assert "ingest: 1 file" in finished_tasks(story, runs[0], "render")
    assert finished_tasks(story, runs[1], "ingest") == {"ingest: 1 file"}
    logs = story.api.list("logs", logs={"flow_run_id": {"any_": [run["id"] for run in runs]}})
    assert "Measuring" in str(logs)
    told = [runs, logs, story.api.list("artifacts"), *map(story.api.tasks, runs)]
    assert "zelda" not in str(told)


def test_a_wrong_password_for_a_sites_server_is_explained(story):
    [done] = in_turn(story, "ingest.py drop", PREFECT_API_AUTH_STRING="slurmcap:guess")
    assert done.status == 1
    assert "answered 401" in done.errors
    assert "Traceback" not in done.errors


def test_the_server_does_not_outlive_a_killed_service(story):
    """Last, since it ends the story."""

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", story.port)) != 0

    assert not is_closed()
    story.service.kill()
    wait_for(is_closed, "the server to stop")
