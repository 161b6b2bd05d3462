"""One what-if, beside what was observed and beside the replay with nothing changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from slurmcap.cluster.scenario import Checkpoints, Scenario
from slurmcap.config import Resource
from slurmcap.errors import SlurmcapError
from slurmcap.model import Model, Result, Waits, predict
from slurmcap.model.accuracy import dependent_work_share, ratio
from slurmcap.model.fitting import fit
from slurmcap.model.hardware import whole_nodes
from slurmcap.model.model import Mechanism
from slurmcap.model.record import Check
from slurmcap.model.refusals import require_sizes
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Question:
    """A scenario, and the parts of it that cannot be named until the model is known."""

    scenario: Scenario = field(default_factory=Scenario)
    add: Mapping[str | None, float] = field(default_factory=dict)  # GPUs; None is the only pool
    preempts_lowest: bool = False
    checkpoints: Checkpoints | None = None  # for the tiers that can be preempted


@dataclass(frozen=True)
class Figures:
    capacity: float
    utilization: float | None
    fairness: float | None
    preemptions: int
    lost_hours: float
    checkpoint_hours: float
    never_started: int
    carried_share: float | None


@dataclass(frozen=True)
class Sides:
    observed: Waits
    unchanged: Waits  # the fitted replay of the period as it was
    predicted: Waits
    figures: dict[str, Figures]  # for each of those three


@dataclass(frozen=True)
class Simulation(Sides):
    period: str
    resource: Resource
    cluster: str
    scenario: Scenario
    added: dict[str, tuple[float, Resource]]  # by pool: the GPUs, or CPUs, in the scenario's nodes
    is_changed: bool
    check: Check
    in_sample_mean_ratio: float | None  # `unchanged` over `observed`
    dependent_work_share: float | None
    mechanisms: tuple[Mechanism, ...]
    pools: dict[str, Sides]  # those of `resource`, which the top level describes
    resources: dict[Resource, Sides]


def simulate(history: History, question: Question) -> Simulation:
    fitted = fit(history)
    if fitted.replayed.attempts.is_empty() and not fitted.check.has_failed:
        raise SlurmcapError(
            f"No job that arrived in {history.period.label} ran or queued, so there is nothing to "
            "replay.\nChoose another with --quarter, or export sizes and run times."
        )
    require_sizes(fitted.workload)
    model, resource = fitted.model, history.period.resource
    scenario = _resolved(question, model, resource)
    predicted = predict(model, fitted.workload, scenario)
    sides = {"observed": fitted.observed, "unchanged": fitted.replayed, "predicted": predicted}
    results = {side: result.of(resource=resource) for side, result in sides.items()}
    overall = _sides(results, None)
    return Simulation(
        **vars(overall),
        period=history.period.label,
        resource=history.period.resource,
        cluster=history.period.cluster,
        scenario=scenario,
        added={
            name: (count * model.pools[name].node_size, model.pools[name].resource)
            for name, count in scenario.add_nodes.items()
        },
        is_changed=scenario != Scenario(),
        check=fitted.check,
        in_sample_mean_ratio=ratio(
            overall.unchanged.all.mean_seconds, overall.observed.all.mean_seconds
        ),
        dependent_work_share=dependent_work_share(history),
        mechanisms=fitted.model.mechanisms,
        pools={pool: _sides(results, pool) for pool in results["observed"].capacity},
        resources={
            own: _sides({side: result.of(resource=own) for side, result in sides.items()}, None)
            for own in history.resources
        },
    )


def _resolved(question: Question, model: Model, resource: Resource) -> Scenario:
    change, assumed = question.scenario.policy, question.scenario.assumptions
    if question.preempts_lowest:
        order = list(dict.fromkeys([*change.order, *model.tiers]))
        if len(order) < 2:
            raise SlurmcapError(
                f"All the jobs are in one tier, {order[0]!r}, so none can preempt another.\n"
                "Tell them apart with [[tiers]] rules in the config; `slurmcap init` proposes some."
            )
        change = replace(change, preemptible=(order[-1],))
    today = model.preemptible if assumed.scheduler == "fitted" else ()
    victims = () if change.preemptible == () else (*today, *(change.preemptible or ()))
    is_about_victims = change.requeues is not None or change.exempt_seconds is not None
    if not victims and (question.checkpoints or is_about_victims):
        raise SlurmcapError(
            "No tier can be preempted, so checkpoints and the terms of preemption would change "
            "nothing.\nAdd --preempt or --preemptible TIER."
        )
    if question.checkpoints:
        assumed = replace(assumed, checkpoints=dict.fromkeys(victims, question.checkpoints))
    nodes = _whole_nodes(question.add, model, resource)
    split = question.scenario.split and replace(question.scenario.split, resource=resource)
    return replace(
        question.scenario, add_nodes=nodes, split=split, policy=change, assumptions=assumed
    )


def _whole_nodes(
    add: Mapping[str | None, float], model: Model, resource: Resource
) -> dict[str, int]:
    pools = [name for name, own in model.pools.items() if own.nodes and own.resource == resource]
    if add.get(None) and len(pools) != 1:
        raise SlurmcapError(
            "The cluster has several pools, so --add must name one, as in "
            f"--add {pools[0]}={add[None]:g}.\nIts pools are: {', '.join(pools)}."
        )
    named: dict[str, float] = {}
    for given, amount in add.items():
        if amount:
            name = pools[0] if given is None else given
            named[name] = named.get(name, 0) + amount
    return {
        name: whole_nodes(model.pools[name], amount) if name in model.pools else 0
        for name, amount in named.items()
    }


def _sides(results: dict[str, Result], pool: str | None) -> Sides:
    return Sides(
        **{side: result.waits(pool) for side, result in results.items()},
        figures={side: _figures(result, pool) for side, result in results.items()},
    )


def _figures(result: Result, pool: str | None) -> Figures:
    return Figures(
        capacity=result.capacity[pool] if pool else sum(result.capacity.values()),
        utilization=result.utilization(pool),
        fairness=result.fairness(pool),
        preemptions=result.preemptions(pool),
        lost_hours=result.lost_hours(pool),
        checkpoint_hours=result.overhead_hours(pool),
        never_started=result.never_started(pool),
        carried_share=result.carried_share(pool),
    )
