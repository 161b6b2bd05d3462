"""Predicts a scenario, and boils that down to figures that are small enough to travel."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from slurmcap.analysis.evidence import DoubtfulMiss, MissingEvidence
from slurmcap.analysis.targets import Promises
from slurmcap.cluster.scenario import Scenario
from slurmcap.config import Resource
from slurmcap.model import Model, Prediction, Result, Stats, Workload, predict
from slurmcap.model.result import NAMES
from slurmcap.scenarios.lost_work import LostWork, lost_work
from slurmcap.scenarios.promises import Verdict, judge


@dataclass(frozen=True)
class Waits:
    """All have ranges but those by partition and account, and all count filler but two."""

    all: Stats
    without_filler: Stats
    by_tier: dict[str, Stats]
    by_department: dict[str, Stats]  # without filler, whose backlog is by design
    by_partition: dict[str, Stats]
    by_account: dict[str, Stats]


@dataclass(frozen=True)
class Outcome:
    """Of the GPU jobs, or of the CPU jobs."""

    waits: Waits
    promises: dict[str, Verdict]
    lost: LostWork
    capacity: float


Outcomes = dict[Resource, Outcome]


@dataclass(frozen=True)
class Predictor:
    model: Model
    workload: Workload
    promises: Mapping[Resource, Promises]  # for each resource that is to be measured
    missing: Mapping[Resource, MissingEvidence]

    def run(self, scenario: Scenario) -> Outcomes:
        """Where the model failed its check for a resource, only today has an outcome for it."""
        record = self.model.record
        failed = record.check.failed_resources if record and scenario != Scenario() else ()
        prediction = predict(self.model, self.workload, scenario)
        return {
            resource: self._outcome(scenario, prediction.of(resource=resource), resource)
            for resource in self.promises
            if resource not in failed
        }

    def _outcome(self, scenario: Scenario, own: Prediction, resource: Resource) -> Outcome:
        promises, doubtful = self.promises[resource], self.missing[resource].doubtful_misses
        verdicts = {} if promises.is_question else judge(own, promises)
        for name, verdict in verdicts.items():
            if DoubtfulMiss(name) in doubtful and not verdict.is_met:
                verdicts[name] = replace(verdict, is_met=None, miss_probability=None)
        return Outcome(
            waits=_waits(own),
            promises=verdicts,
            lost=lost_work(self.model, self.workload, scenario, own, resource),
            capacity=sum(own.capacity.values()),
        )


def _waits(own: Prediction) -> Waits:
    tiers, demand = own.waits(), own.of(is_filler=False)
    rows = own.attempts.select(*NAMES, "wait_seconds")
    plain = Result(rows, own.replays, own.tiers, {}, {}, {})
    return Waits(
        all=tiers.all,
        without_filler=demand.stats(),
        by_tier=tiers.by_tier,
        by_department=demand.by("department"),
        by_partition=plain.by("partition_name"),
        by_account=plain.by("account"),
    )
