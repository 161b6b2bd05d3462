import json

import pytest


@pytest.fixture
def answer(cli):
    """What `slurmcap serving COMMAND ... --json` prints."""

    def run(command, *more):
        return json.loads(cli("serving", *command.split(), *more, "--json").stdout)

    return run


@pytest.fixture
def refusal(cli):
    def run(command, *more, status=1):
        result = cli("serving", *command.split(), *more, status=status)
        assert not result.stdout
        return " ".join(result.stderr.split())

    return run


@pytest.fixture
def azure(data):
    return data / "serving" / "azure-llm-conv.csv.gz"


@pytest.fixture
def vllm(data):
    return data / "serving" / "vllm-results.jsonl"
