"""Writes the lines that turn one set of settings into another. slurmcap never runs them."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from slurmcap.cluster.settings import CONF, Owner, SlurmSettings
from slurmcap.cluster.settings.fields import ACCOUNTING, BACKFILL
from slurmcap.cluster.settings.rows import Key
from slurmcap.scenarios.lines.consistency import PREEMPT_TYPE, TRACKED, preemption_circle
from slurmcap.scenarios.lines.draft import ADDED, INHERITED, Draft
from slurmcap.scenarios.lines.names import refuse_unwritable
from slurmcap.scenarios.lines.values import scheduler_parameters, written

Step = Literal["reconfigure", "restart"]
STEPS: dict[Step, str] = {
    "reconfigure": "scontrol reconfigure",
    "restart": "systemctl restart slurmctld",
}
_NEED_RESTART = (*ACCOUNTING, "SchedulerType", "PriorityType")
# No value stands for none: with QOS="" slurmctld stops.
REMOVE_QOS = "# Delete QOS={qos} from the line {partition}"
# In a command of its own: of Flags-= and Flags+= together, sacctmgr adds both.
_REMOVAL = re.compile(r"\w+-=")
_PLAIN_NAMES = re.compile(r"(?!(?:set|where)$|with)\w[\w.,-]*", re.IGNORECASE)


@dataclass(frozen=True)
class Lines:
    """In the order in which to apply them."""

    before: tuple[str, ...] = ()  # shell commands
    conf: tuple[str, ...] = ()  # each replaces its line, but a partition's only the keys given
    step: Step | None = None
    after: tuple[str, ...] = ()  # shell commands that need the new slurm.conf

    @property
    def step_command(self) -> str | None:
        return self.step and STEPS[self.step]

    @property
    def commands(self) -> list[str]:
        return [*self.before, *self.conf, *filter(None, [self.step_command]), *self.after]

    def __bool__(self) -> bool:
        return bool(self.commands)


def changed_keys(today: SlurmSettings, then: SlurmSettings) -> list[Key]:
    """Also those that are proposed at what is only thought to be today's value."""
    old, new = Draft(today), Draft(then)
    differing = (key for key, _, _ in today.differences(then))
    proposed = (key for key, row in new.rows.items() if row.source == "proposed")
    unsure = (key for key in proposed if not old.is_known(key) and not new.value(_added(key)))
    return list(dict.fromkeys([*differing, *unsure]))


def lines_to(start: SlurmSettings, end: SlurmSettings, keys: Iterable[Key]) -> Lines:
    old, new = Draft(start), Draft(end)
    by_owner = _to_set(start, new, [key for key in keys if _has_a_place(key.owner)])
    for owner, own in by_owner.items():
        refuse_unwritable(owner, *(key.tres for key in own))
    added = [o for o in by_owner if new.value(Key(o, ADDED)) and not old.value(Key(o, ADDED))]
    gone = [o for o in by_owner if old.value(Key(o, ADDED)) and not new.value(Key(o, ADDED))]
    kept = {owner: own for owner, own in by_owner.items() if owner not in gone}
    conf = [line for owner, own in kept.items() for line in _conf_lines(old, new, owner, own)]
    changes = _modify_commands(old, new, kept)
    # sacctmgr knows a TRES only once slurmctld has told it of one.
    is_late = not set(new.entries(TRACKED)) <= set(old.entries(TRACKED))
    restarts = any(key.name in _NEED_RESTART for key in by_owner.get(CONF, ()))
    return Lines(
        before=(*_qos_commands("add", added), *(() if is_late else changes)),
        conf=tuple(conf),
        step=("restart" if restarts else "reconfigure") if conf else None,
        after=(*(changes if is_late else ()), *_qos_commands("delete", gone)),
    )


def _added(key: Key) -> Key:
    return Key(key.owner, ADDED)


def _has_a_place(owner: Owner) -> bool:
    """Some of what is inferred has no owner that a line could name."""
    named = {field for field, name in zip(owner._fields[1:], owner[1:], strict=True) if name}
    if owner.place == "association":
        return named in ({"account"}, {"account", "user"}, {"account", "user", "partition"})
    return owner == CONF or named == {owner.place}


def _to_set(start: SlurmSettings, new: Draft, keys: list[Key]) -> dict[Owner, list[Key]]:
    """Goes down the tree of accounts, and leaves out what a line above has seen to."""
    done, wanted = Draft(start), set(keys)
    # scontrol does not show whether a partition's PreemptMode is its own, so each gets a line.
    is_by_partition = any("partition" in str(own.value(PREEMPT_TYPE)) for own in (done, new))
    if any(key.name in (*INHERITED, "Parent", "PreemptMode") for key in keys):
        owners = {key.owner for key in (*done.rows, *new.rows) if key.owner.place == "association"}
        heirs = [Key(own, name) for own in owners if _has_a_place(own) for name in INHERITED]
        keys = [*keys, *heirs, *(key for key in new.rows if key.name == "PreemptMode")]

    def order(key: Key) -> tuple[object, ...]:
        depth = len(new.parents(key.owner)) if key.owner.place == "association" else 0
        place = ("conf", "partition", "qos", "association").index(key.owner.place)
        return place, depth, str(key.owner), key.name != "Parent", key.name, key.tres

    found: dict[Owner, list[Key]] = {}
    for key in sorted(filter(lambda key: _has_a_place(key.owner), set(keys)), key=order):
        follows = key.name in INHERITED if key.owner.place == "association" else False
        if (key.owner.place, key.name) == ("partition", "PreemptMode"):
            follows = not is_by_partition
        if done.value(key) != new.value(key) or (key in wanted and not follows):
            done.set(key, new.value(key))
            found.setdefault(key.owner, []).append(key)
    return found


def _conf_lines(old: Draft, new: Draft, owner: Owner, keys: list[Key]) -> Iterator[str]:
    if owner.place == "partition":
        yield from _partition_lines(old, new, owner, keys)
    if owner != CONF:
        return
    for key in keys:
        if key.name not in (*BACKFILL, "PriorityWeightTRES"):
            yield f"{key.name}={_conf_word(written(key, new.value(key)))}"
        if key.name == "PriorityDecayHalfLife" and not new.value(key):
            # Slurm takes a half-life of 0 only beside this line.
            reset = Key(CONF, "PriorityUsageResetPeriod")
            yield f"{reset.name}={new.value(reset) or 'NONE'}"
    if any(key.tres for key in keys):
        weights = sorted(key for key in new.keys_of(CONF, "PriorityWeightTRES") if new.value(key))
        entries = ",".join(f"{key.tres}={written(key, new.value(key))}" for key in weights)
        yield f"PriorityWeightTRES={_conf_word(entries)}"
    if changed := [key.name for key in keys if key.name in BACKFILL]:
        yield scheduler_parameters(new, *changed)


def _partition_lines(old: Draft, new: Draft, owner: Owner, keys: list[Key]) -> Iterator[str]:
    start, words = f"PartitionName={_conf_word(str(owner.partition))}", []
    for key in keys:
        text = written(key, new.value(key))
        if key.name == "QOS" and not text:
            yield REMOVE_QOS.format(qos=old.value(key), partition=start)
        else:
            text = text or ("ALL" if key.name.startswith("Allow") else "")
            words.append(f"{key.name}={_conf_word(text)}")
    if words:
        yield " ".join([start, *words])


def _conf_word(text: str) -> str:
    return text if re.fullmatch(r"[\w.,:/=@+-]+", text) else f'"{text}"'


def _qos_commands(verb: str, owners: list[Owner]) -> list[str]:
    return [f"sacctmgr -i {verb} qos {_names([str(own.qos) for own in owners])}"] if owners else []


def _modify_commands(old: Draft, new: Draft, by_owner: dict[Owner, list[Key]]) -> list[str]:
    """Neighbours that get the same values share a command."""
    # Once a QOS's Preempt is emptied, slurmdbd 22.05 takes any mention of it for a circle. So
    # entries leave their lists last, unless there would be a real circle on the way.
    removes_last = not preemption_circle(old, new)
    cluster = str(new.value(Key(CONF, "ClusterName")))
    has_partitions = {(k.owner.account, k.owner.user) for k in new.rows if k.owner.partition}
    groups: dict[tuple[bool, int, str, tuple[str, ...], tuple[str, ...]], list[str]] = {}
    for owner, keys in by_owner.items():
        if owner.place not in ("qos", "association"):
            continue
        kind, name = ("qos", owner.qos) if owner.qos else ("account", owner.account)
        where = [f"cluster={cluster}"] if cluster and not owner.qos else []
        if owner.user:
            kind, name, where = "user", owner.user, [f"account={owner.account}", *where]
            if (owner.account, owner.user) in has_partitions:
                where.append(f"partition={owner.partition}" if owner.partition else 'partition=""')
        depth = 0 if owner.qos else len(new.parents(owner))
        words = list(_set_words(old, new, keys))
        for removes in (False, True):
            if own := tuple(word for word in words if bool(_REMOVAL.match(word)) == removes):
                is_late = removes == removes_last
                groups.setdefault((is_late, depth, kind, tuple(where), own), []).append(str(name))
    commands = []
    for (*_, kind, conditions, values), names in sorted(groups.items(), key=lambda own: own[0][:2]):
        who = _names(names) + " where" * bool(conditions)
        rest = shlex.join([*conditions, "set", *values])
        commands.append(f"sacctmgr -i modify {kind} {who} {rest}")
    return commands


def _set_words(old: Draft, new: Draft, keys: list[Key]) -> Iterator[str]:
    amounts: dict[str, list[str]] = {}
    for key in keys:
        value = new.value(key)
        if key.tres:
            amounts.setdefault(key.name, []).append(f"{key.tres}={written(key, value)}")
        elif isinstance(value, tuple):
            # These leave alone any entries that were not loaded.
            before = old.entries(key)
            joining = [own for own in value if own not in before or not old.is_known(key)]
            for sign, own in (("-", [own for own in before if own not in value]), ("+", joining)):
                if own:
                    yield f"{key.name}{sign}={written(key, tuple(own))}"
        elif key.owner.place == "association" and key.name in INHERITED:
            yield f"{key.name}={written(key, None if value == new.inherited(key) else value)}"
        elif key.name != ADDED:
            yield f"{key.name}={written(key, value)}"
    yield from (f"{name}={','.join(own)}" for name, own in amounts.items())


def _names(names: list[str]) -> str:
    text = ",".join(names)
    return text if _PLAIN_NAMES.fullmatch(text) else shlex.quote(f"name={text}")
