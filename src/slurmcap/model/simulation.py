"""One what-if, beside what was observed and beside the replay with nothing changed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from slurmcap.config import Resource
from slurmcap.errors import SlurmcapError
from slurmcap.model import Change, Checkpoints, Model, Result, Waits, predict
from slurmcap.model.accuracy import dependent_work_share, ratio
from slurmcap.model.fitting import fit
from slurmcap.model.hardware import whole_nodes
from slurmcap.model.model import Mechanism
from slurmcap.warehouse.history import History


@dataclass(frozen=True)
class Question:
    """A change, and the parts of it that cannot be named until the model is known."""

    change: Change = field(default_factory=Change)
    add: Mapping[str | None, float] = field(default_factory=dict)  # None is the only pool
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
    change: Change
    is_changed: bool
    in_sample_mean_ratio: float | None  # `unchanged` over `observed`
    dependent_work_share: float | None
    mechanisms: tuple[Mechanism, ...]
    pools: dict[str, Sides]


def simulate(history: History, question: Question) -> Simulation:
    fitted = fit(history)
    if fitted.replayed.attempts.is_empty():
        raise SlurmcapError(
            f"No job that arrived in {history.period.label} ran or queued, so there is nothing to "
            "replay.\nChoose another with --quarter, or export sizes and run times."
        )
    change = _resolved(question, fitted.model)
    is_changed = change != Change()
    predicted = predict(fitted.model, fitted.workload, change) if is_changed else fitted.replayed
    results = {"observed": fitted.observed, "unchanged": fitted.replayed, "predicted": predicted}
    overall = _sides(results, None)
    return Simulation(
        **vars(overall),
        period=history.period.label,
        resource=history.period.resource,
        cluster=history.period.cluster,
        change=change,
        is_changed=is_changed,
        in_sample_mean_ratio=ratio(
            overall.unchanged.all.mean_seconds, overall.observed.all.mean_seconds
        ),
        dependent_work_share=dependent_work_share(history),
        mechanisms=fitted.model.mechanisms,
        pools={pool: _sides(results, pool) for pool in fitted.model.pools},
    )


def _resolved(question: Question, model: Model) -> Change:
    change = replace(question.change, add=_by_pool(question.add, model))
    if question.preempts_lowest:
        order = list(dict.fromkeys([*change.tier_order, *model.tiers]))
        if len(order) < 2:
            raise SlurmcapError(
                f"All the jobs are in one tier, {order[0]!r}, so none can preempt another.\n"
                "Tell them apart with [[tiers]] rules in the config; `slurmcap init` proposes some."
            )
        change = replace(change, preemptible=(order[-1],))
    today = model.preemptible if change.policy == "fitted" else ()
    victims = () if change.preemptible == () else (*today, *(change.preemptible or ()))
    is_about_victims = change.requeues is not None or change.exempt_seconds is not None
    if not victims and (question.checkpoints or is_about_victims):
        raise SlurmcapError(
            "No tier can be preempted, so checkpoints and the terms of preemption would change "
            "nothing.\nAdd --preempt or --preemptible TIER."
        )
    if question.checkpoints:
        change = replace(change, checkpoints=dict.fromkeys(victims, question.checkpoints))
    return change


def _by_pool(add: Mapping[str | None, float], model: Model) -> dict[str, float]:
    """Rounded to whole nodes."""
    pools = [name for name, pool in model.pools.items() if pool.nodes]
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
        name: whole_nodes(pool, amount) * pool.node_size
        if (pool := model.pools.get(name))
        else amount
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
