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
def decisions():
    """The queue in each 15 s, and the replicas that Kubernetes then sets, worked out on paper.

    From 1 replica, with a target queue of 2, a cooldown of 60 s and no `behavior`. The rule is
    `normalizeDesiredReplicas` in Kubernetes' pkg/controller/podautoscaler/horizontal.go.

        second  queue  need  highest in 60 s  max(2n, 4)  replicas
            15     26    13               13           4         4
            30      0     0               13           8         8
            45      0     0               13          16        13
            60      6     3               13          26        13
            75      0     0                3          26         3
            90     40    20               20           6         6
    """
    return [26, 0, 0, 6, 0, 40], [4, 8, 13, 13, 3, 6]


@pytest.fixture
def azure(data):
    return data / "serving" / "azure-llm-conv.csv.gz"


@pytest.fixture
def vllm(data):
    return data / "serving" / "vllm-results.jsonl"
