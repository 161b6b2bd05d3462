"""An option as a small value, and the scenario that it stands for."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from slurmcap.cluster.scenario import (
    Assumptions,
    Checkpoints,
    NodeType,
    Scenario,
    ShortJobs,
    Split,
    TierPolicy,
)
from slurmcap.cluster.settings import Setting, SlurmSettings
from slurmcap.cluster.settings.rows import Key
from slurmcap.config import Resource
from slurmcap.scenarios.price import Item


@dataclass(frozen=True, order=True)
class Node:
    """A kind of node that can be added: like one of today's, or for sale."""

    name: str  # of its pool
    partitions: tuple[str, ...]
    like: int = -1  # the row of the cluster that it copies; none for a pool's usual node
    spot_tiers: tuple[str, ...] = ()  # if any, it is rented at the spot price, and only for these
    price: Item = field(compare=False, kw_only=True)  # of one
    life_years: float | None = field(default=None, compare=False)
    for_sale: NodeType | None = field(default=None, compare=False)
    serves: tuple[str, ...] = field(default=(), compare=False)  # the pools whose jobs may use it
    speed: float = field(default=1, compare=False)  # for those jobs, on average

    @property
    def resource(self) -> Resource:
        return self.price.resource

    @property
    def size(self) -> float:
        return self.price.size

    @property
    def annual_cost(self) -> float | None:
        """Its price over its life, and what it costs to run or rent."""
        once, running = self.price.once, self.price.per_year
        if once is None or (not once and running is None):
            return None
        return once / (self.life_years or 1) + (running or 0)


@dataclass(frozen=True)
class Policy:
    """One change of policy. Its `settings` are both what is replayed and what is printed."""

    name: str
    title: str
    settings: tuple[Setting, ...] = ()
    cleared: tuple[Key, ...] = ()
    cautions: tuple[str, ...] = ()  # what an admin should know before applying it
    # What no line of Slurm's can bring about. Such a policy is shown, and never recommended.
    needs: str | None = None
    # For what is no setting: a reservation.
    commands: tuple[str, ...] = ()
    undo_commands: tuple[str, ...] = ()
    short_jobs: ShortJobs | None = None
    split: Split | None = None
    checkpoints: tuple[tuple[str, Checkpoints], ...] = ()
    time_limit_factor: float | None = None
    by_tier: TierPolicy | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Option:
    """The defaults are to do nothing."""

    policies: tuple[Policy, ...] = ()
    nodes: tuple[tuple[Node, int], ...] = ()  # negative counts are retired
    retired_pools: tuple[str, ...] = ()  # whole, so that their jobs take other nodes
    suffix: str = field(default="", compare=False)  # of its name

    @property
    def name(self) -> str:
        parts = [policy.name for policy in self.policies]
        if self.retired_pools:
            parts.append("replace_nodes")
        elif self.added:
            parts.append("spot" if any(node.spot_tiers for node in self.added) else "add_nodes")
        elif self.nodes:
            parts.append("retire_nodes")
        return ("+".join(parts) or "do_nothing") + self.suffix

    @property
    def added(self) -> dict[Node, int]:
        return {node: count for node, count in self.nodes if count > 0}

    @property
    def takes_away(self) -> bool:
        """Whether some jobs could be worse off for it."""
        return bool(self.policies or self.retired_pools) or len(self.added) < len(self.nodes)

    @property
    def needs(self) -> str | None:
        return next((policy.needs for policy in self.policies if policy.needs), None)

    def plus(self, more: Mapping[Node, int]) -> Self:
        counts = Counter(dict(self.nodes))
        counts.update(more)
        return replace(self, nodes=tuple(sorted(own for own in counts.items() if own[1])))

    def with_count(self, node: Node, count: int) -> Self:
        return self.plus({node: count - dict(self.nodes).get(node, 0)})

    def settings(self, today: SlurmSettings) -> SlurmSettings:
        for policy in self.policies:
            if policy.settings or policy.cleared:
                today = today.without(policy.cleared).with_rows(policy.settings)
        return today

    def scenario(self, today: SlurmSettings) -> Scenario:
        named, spot, copies = Counter[str](), Counter[str](), Counter[int]()
        for node, count in self.nodes:
            if node.spot_tiers:
                spot[node.name] += count
            elif node.like >= 0 and count > 0:
                copies[node.like] += count
            else:
                named[node.name] += count
        policies, then = self.policies, self.settings(today)
        return Scenario(
            add_nodes=dict(named),
            copies=dict(copies),
            node_types=tuple(node.for_sale for node, _ in self.nodes if node.for_sale),
            retire=self.retired_pools,
            spot_nodes=dict(spot),
            spot_tiers=next((node.spot_tiers for node in self.added if node.spot_tiers), ()),
            split=next((own.split for own in policies if own.split), None),
            short_jobs=next((own.short_jobs for own in policies if own.short_jobs), None),
            settings=None if then is today else then,
            policy=next((own.by_tier for own in policies if own.by_tier), TierPolicy()),
            assumptions=Assumptions(
                time_limit_factor=next(filter(None, (p.time_limit_factor for p in policies)), None),
                checkpoints=dict(each for own in policies for each in own.checkpoints),
            ),
        )
