"""What the lines need beside themselves, and the settings with which Slurm would not start."""

from graphlib import CycleError, TopologicalSorter

from slurmcap.cluster.settings import CONF
from slurmcap.cluster.settings.fields import LIMITS, default_of
from slurmcap.cluster.settings.rows import Key
from slurmcap.cluster.settings.wording import describe_limit
from slurmcap.errors import SlurmcapError
from slurmcap.scenarios.lines.draft import PREEMPT_MODE, Draft
from slurmcap.scenarios.lines.names import refuse_unwritable

ENFORCE, TRACKED = Key(CONF, "AccountingStorageEnforce"), Key(CONF, "AccountingStorageTRES")
PREEMPT_TYPE = Key(CONF, "PreemptType")


def accounting_for(draft: Draft, key: Key) -> dict[Key, tuple[str, ...]]:
    """The entries of slurm.conf without which Slurm does not apply this setting."""
    if draft.value(key) == default_of(key):
        return {}
    needs: dict[Key, tuple[str, ...]] = {}
    if key.name in (*LIMITS, "MaxWall"):
        needs[ENFORCE] = ("associations", "limits")
    if key.tres.startswith("gres/"):
        needs[TRACKED] = (key.tres.lower(),)
    return needs


def add_accounting(draft: Draft) -> None:
    """Only to a list that is known, as a line for any other could drop what it has now."""
    named = list(draft.named)
    for key in named:
        for own, entries in accounting_for(draft, key).items():
            if draft.is_known(own) and own not in named:
                draft.set(own, tuple(sorted({*draft.entries(own), *entries})))


def refuse_contradictions(draft: Draft) -> None:
    for key in draft.named:
        value = draft.value(key)
        refuse_unwritable(key.owner, *draft.entries(key), value if isinstance(value, str) else "")
        if key.tres:
            refuse_unwritable(CONF, key.tres)
        if key.name in LIMITS and value is None and key not in draft.rows:
            _refuse_clearing_unseen(draft, key)
        if key.tres.startswith("gres/") and TRACKED in draft.named and value:
            _refuse_untracked(draft, key)
    if PREEMPT_TYPE in draft.named or PREEMPT_MODE in draft.named:
        _refuse_half_of_preemption(draft)
    if any(key.name == "Preempt" for key in draft.named) and (circle := preemption_circle(draft)):
        raise SlurmcapError(
            f"Slurm refuses preemption in a circle: {' preempts '.join(circle)}.\n"
            "Take one of them out with Preempt-=."
        )


def _refuse_clearing_unseen(draft: Draft, key: Key) -> None:
    for row in draft.rows.values():
        if row.is_inferred and row.key[1:] == key[1:] and row.key not in draft.named:
            raise SlurmcapError(
                f"The schedule shows a limit of {describe_limit(row)}, but not whether clearing "
                f"this {key.name} lifts it.\nLoad `sacctmgr show qos` and `sacctmgr show assoc`."
            )


def _refuse_untracked(draft: Draft, key: Key) -> None:
    if key.tres.lower() not in draft.entries(TRACKED):
        raise SlurmcapError(
            f"Slurm would refuse {key.name}={key.tres}, as it would not track that TRES.\n"
            f"Add {key.tres} to the line AccountingStorageTRES."
        )


def _refuse_half_of_preemption(draft: Draft) -> None:
    kind, mode = str(draft.value(PREEMPT_TYPE)), str(draft.value(PREEMPT_MODE))
    if ("none" in kind) != (mode in ("off", "gang")):
        raise SlurmcapError(
            f"Slurm does not start with PreemptType={kind} and PreemptMode={mode.upper()}.\n"
            "Set both: preempt/none with OFF, or another type with REQUEUE or CANCEL."
        )


def preemption_circle(*drafts: Draft) -> list[str]:
    """QOS of which each preempts the next, in any of these, if they lead back to the first."""
    graph: TopologicalSorter[str] = TopologicalSorter()
    for draft in drafts:
        for key in (*draft.rows, *draft.named):
            if key.name == "Preempt":
                graph.add(str(key.owner.qos).lower(), *draft.entries(key))
    try:
        graph.prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []
