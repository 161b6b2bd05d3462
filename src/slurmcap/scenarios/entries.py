"""Turns what the site wrote under [[scenarios]] and [[hardware]] into a `Scenario`."""

from collections.abc import Sequence
from dataclasses import replace

from slurmcap.cluster.scenario import NodeType, Scenario
from slurmcap.config.scenarios import Hardware, ScenarioEntry
from slurmcap.model import Model, Workload
from slurmcap.model.refusals import refuse_mistakes
from slurmcap.scenarios.lines import with_policy


def as_scenario(
    entry: ScenarioEntry, hardware: Sequence[Hardware], model: Model, workload: Workload
) -> Scenario:
    """Refuses whatever the cluster does not have, and replays nothing."""
    for_sale = {each.name: node_type(each, model) for each in hardware}
    added = {
        for_sale[name].name if name in for_sale else name: count
        for name, count in entry.add_nodes.items()
    }
    settings = with_policy(
        model.settings,
        workload.jobs,
        entry.slurm,
        max_gpus_per_user=entry.max_gpus_per_user,
        max_seconds=entry.max_time,
    )
    scenario = Scenario(
        add_nodes=added,
        node_types=tuple(for_sale.values()),  # all of them, to be offered for a misspelt name
        retire=entry.retire,
        growth=entry.growth,
        settings=None if settings is model.settings else settings,
    )
    refuse_mistakes(model, workload, scenario)
    return replace(
        scenario,
        add_nodes={name: count for name, count in added.items() if count},
        node_types=tuple(kind for kind in for_sale.values() if added.get(kind.name)),
        growth=entry.growth if set(entry.growth.values()) != {1} else {},
    )


def node_type(hardware: Hardware, model: Model) -> NodeType:
    """A quote may be for more of a GPU that the cluster has, in another kind of node."""
    return NodeType(
        name=f"new {hardware.name}" if hardware.name in model.pools else hardware.name,
        gpus=hardware.gpus,
        cpus=hardware.cpus,
        memory_mib=round(hardware.memory_gib * 1024),
        partitions=hardware.partitions,
        gpu_type=hardware.gpu_type or hardware.name,
        speed=hardware.speed,
    )


def at_speed_one(scenario: Scenario) -> Scenario:
    """As if the new nodes were no faster than today's."""
    kinds = (
        replace(kind, speed={}) if set(kind.speed.values()) != {1} else kind
        for kind in scenario.node_types
    )
    return replace(scenario, node_types=tuple(kinds))
