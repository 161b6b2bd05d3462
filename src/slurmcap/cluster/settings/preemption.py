"""Who may preempt whom, and what then becomes of the victim."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slurmcap.cluster.arrays import Bools, bools, floats
from slurmcap.cluster.settings.rows import Kind
from slurmcap.cluster.settings.value import SlurmSettings

# What a QOS's list of victims is taken to mean, where slurm.conf was not loaded.
BY_QOS = {"PreemptType": "preempt/qos", "PreemptMode": "requeue"}


class Terms(NamedTuple):
    """The terms on which a job is preempted."""

    mode: str
    exempt_seconds: float
    grace_seconds: float


def terms_of(settings: SlurmSettings, kind: Kind) -> Terms:
    """While preemption is off, those that would hold if it went by QOS."""
    conf, qos = settings.conf, settings.qos(kind)
    own = settings.partition(kind) if "partition" in conf.PreemptType else qos
    return Terms(
        mode=conf.PreemptMode if own.PreemptMode == "cluster" else own.PreemptMode,
        exempt_seconds=conf.PreemptExemptTime
        if qos.PreemptExemptTime < 0
        else qos.PreemptExemptTime,
        grace_seconds=own.GraceTime,
    )


def who_preempts(settings: SlurmSettings, kinds: Sequence[Kind]) -> Bools:
    """A table of (preemptor, victim)."""
    conf = settings.conf
    if "none" in conf.PreemptType or conf.PreemptMode == "off":
        return np.zeros((len(kinds), len(kinds)), np.bool_)
    if "partition" in conf.PreemptType:
        tiers = floats([settings.partition(kind).PriorityTier for kind in kinds])
        outranks = tiers[:, None] > tiers
    else:
        names = np.array([(kind.qos or "").lower() for kind in kinds], np.str_)
        named = [np.isin(names, settings.qos(kind).Preempt) for kind in kinds]
        outranks = bools(named).reshape(len(kinds), len(kinds)) & (names[:, None] != names)
    # A suspended job keeps its GPUs, so only these two modes make room.
    modes = (terms_of(settings, kind).mode for kind in kinds)
    return bools(outranks & bools(["requeue" in mode or "cancel" in mode for mode in modes]))


def preemptible_tiers(settings: SlurmSettings, kinds: Sequence[Kind]) -> set[str]:
    table = who_preempts(settings, kinds)
    return {kind.tier for place, kind in enumerate(kinds) if table[:, place].any()}
