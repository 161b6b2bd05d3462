"""docker-compose.yml, without a container engine.

Compose itself resolves the file. Each service's command, environment and health check then run as
plain processes, with loopback ports and temporary folders in place of the containers' own.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from flows.processes import CAPACITY, ROOT, Api, clean_environment, drop_export, running, wait_for
from mail.rig import CFO, DIRECTOR, Received, assert_images_resolve, free_port, write_config

# With the characters that would break a password inside a URL.
PASSWORDS = {"PREFECT_PASSWORD": "ui-secret", "POSTGRES_PASSWORD": "p@ss/w:rd#?"}


def compose_config(**variables):
    command = ["docker-compose", "--env-file", os.devnull, "--profile", "trial", "config"]
    return subprocess.run(
        [*command, "--format", "json"],
        cwd=ROOT,
        env=clean_environment(**variables),
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def services(require):
    require(shutil.which("docker-compose"), "docker-compose")
    done = compose_config(**PASSWORDS)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("missing", PASSWORDS)
def test_there_is_no_default_password(services, missing):
    done = compose_config(**PASSWORDS | {missing: ""})
    assert done.returncode != 0
    assert f"set {missing} in .env" in done.stderr


def test_images_are_pinned_services_checked_and_ports_on_loopback(services):
    dockerfile = (ROOT / "Dockerfile").read_text()
    images = [each["image"] for each in services.values() if "build" not in each]
    for image in [*images, re.search(r"FROM (\S+)", dockerfile)[1]]:
        assert re.search(r":v?\d+\.\d+", image)
    assert re.findall(r"^USER (\S+)", dockerfile, re.MULTILINE) == ["slurmcap"]
    assert all(each["healthcheck"]["test"] for each in services.values())
    ports = [port for each in services.values() for port in each.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert services["mailpit"]["profiles"] == ["trial"]


class Stack(ExitStack):
    def __init__(self, services, folder):
        super().__init__()
        self.services, self.folder, self.processes = services, folder, []
        self.ports = {inside: free_port() for inside in (5432, 4200, 8080, 1025, 8025)}

    def here(self, text):
        """A container's addresses and paths, as they are on this machine."""
        text = re.sub(r"^postgres$|(?<=//)prefect(?=:)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(r"\b\d{4}\b", lambda port: str(self.ports[int(port[0])]), text)
        return text.replace("/srv/slurmcap", str(self.folder)).replace("/mailpit", "mailpit")

    def start(self, name, command=None, **options):
        service = self.services[name]
        own = {key: self.here(value) for key, value in service["environment"].items()}
        environment = clean_environment(**own, PREFECT_HOME=str(self.folder / f"{name}-home"))
        command = command or list(map(self.here, service["command"]))
        process = self.enter_context(running(command, self.folder, environment, name, **options))
        self.processes.append(process)

        check = list(map(self.here, service["healthcheck"]["test"][1:]))

        def is_healthy():
            return subprocess.run(check, env=environment, capture_output=True).returncode == 0

        wait_for(is_healthy, f"{name} to be healthy", *self.processes)

    def start_postgres(self):
        """Does what the image's entry point does with its three variables."""
        settings = self.services["postgres"]["environment"]
        home = Path(self.enter_context(tempfile.TemporaryDirectory()))
        (home / "password").write_text(settings["POSTGRES_PASSWORD"])
        user = {"user": "nobody"} if os.getuid() == 0 else {}
        if user:
            shutil.chown(home, "nobody")
        options = {"cwd": home, "check": True, "capture_output": True, "text": True, **user}
        login = ["-U", settings["POSTGRES_USER"], "--pwfile=password", "--auth=scram-sha-256"]
        subprocess.run(["initdb", "--no-sync", "-E", "UTF8", *login, "data"], **options)
        create = f"create database {settings['POSTGRES_DB']}"
        subprocess.run(["postgres", "--single", "-D", "data", "postgres"], input=create, **options)
        place = ["-h", "127.0.0.1", "-p", str(self.ports[5432]), "-k", "", "-D", home / "data"]
        self.start("postgres", ["postgres", "-F", *place], **user)


def test_the_services_deliver_a_review_as_plain_processes(services, tmp_path, require):
    for program in ("initdb", "postgres", "pg_isready", "mailpit"):
        require(shutil.which(program), program)
    login = f"slurmcap:{PASSWORDS['PREFECT_PASSWORD']}"
    with Stack(services, tmp_path) as stack:
        write_config(tmp_path, stack.ports[1025], more=CAPACITY, security="none")
        quarter = drop_export(tmp_path)
        stack.start_postgres()
        stack.start("mailpit", ["mailpit"])
        stack.start("prefect")
        stack.start("slurmcap")

        api = Api(stack.ports[4200], login)
        [run, *_] = wait_for(lambda: api.runs("COMPLETED", "FAILED"), "a run", *stack.processes)
        assert run["state_type"] == "COMPLETED"
        api.assert_needs_password()

        url = f"http://127.0.0.1:{stack.ports[8025]}/api/v1"
        assert httpx.get(f"{url}/messages", trust_env=False).status_code == 401
        with httpx.Client(base_url=url, auth=tuple(login.split(":")), trust_env=False) as mailpit:
            [listed] = mailpit.get("messages").json()["messages"]
            mail = Received([], mailpit.get(f"message/{listed['ID']}/raw").content).message
        assert [each["Address"] for each in listed["To"]] == [DIRECTOR, CFO]
        assert quarter in listed["Subject"]
        assert_images_resolve(mail)

        stack.processes[-1].terminate()
        assert stack.processes[-1].wait(60) == 0

    assert not list(tmp_path.rglob("prefect.db")), "Prefect fell back on SQLite"
    # Whatever slurmcap wrote must be on a volume, or it would be lost with the container.
    mounts = {stack.here(each["target"]) for each in services["slurmcap"]["volumes"]}
    for name in ("slurmcap.duckdb", "delivery.json"):
        [path] = tmp_path.rglob(name)
        assert mounts & set(map(str, path.parents))
