"""Sets one `Key=value` of a line, wherever it stands."""

import re
from typing import NamedTuple

from slurmcap.cluster.settings import CONF, Owner
from slurmcap.cluster.settings.fields import (
    BACKFILL,
    COLUMN_OF_TRES,
    DEFAULTS,
    GROUP_LIMITS,
    LIMITS,
    is_modelled,
)
from slurmcap.cluster.settings.not_modelled import HARMLESS_AT
from slurmcap.cluster.settings.rows import Key, Place
from slurmcap.cluster.settings.text import parse_entries, parse_list
from slurmcap.errors import SlurmcapError
from slurmcap.scenarios.lines.draft import Draft
from slurmcap.scenarios.lines.names import KnownNames, find, nearest
from slurmcap.scenarios.lines.values import (
    WORDS,
    not_simulated,
    read_amount,
    read_value,
    scheduler_parameters,
)

_SETTABLE: dict[Place, tuple[str, ...]] = {
    "conf": (*(name for name in DEFAULTS["conf"] if name != "ClusterName"), "PriorityWeightTRES"),
    "partition": (*DEFAULTS["partition"], "Priority"),
    "qos": (*DEFAULTS["qos"], *(name for name in LIMITS if name != "MaxJobs")),
    "association": (*DEFAULTS["association"], *GROUP_LIMITS, "MaxJobs"),
}
# sacctmgr's other spellings. The older ones name one TRES.
_ALIASES = {
    **dict.fromkeys(("share", "shares"), "Fairshare"),
    **dict.fromkeys(("maxwallduration", "maxwalldurationperjob"), "MaxWall"),
    **dict.fromkeys(("maxjobs", "maxjobspu"), "MaxJobsPerUser"),
    "maxjobspa": "MaxJobsPerAccount",
    "maxtrespu": "MaxTRESPerUser",
    "maxtrespa": "MaxTRESPerAccount",
    "grpcpus": "GrpTRES=cpu",
    **dict.fromkeys(("grpmem", "grpmemory"), "GrpTRES=mem"),
    "grpnodes": "GrpTRES=node",
    "grpcpurunmins": "GrpTRESRunMins=cpu",
    **dict.fromkeys(("maxcpusperuser", "maxcpuspu"), "MaxTRESPerUser=cpu"),
    **dict.fromkeys(("maxnodesperuser", "maxnodespu"), "MaxTRESPerUser=node"),
}
_PAIR = re.compile(r"(\w+)([+-]?)=(.*)", re.DOTALL)


class Pair(NamedTuple):
    key: str
    sign: str  # of `+=` or `-=`
    text: str


def pair_of(word: str) -> Pair:
    if not (found := _PAIR.fullmatch(word)):
        raise SlurmcapError(
            f"{word!r} is not of the form Key=value.\nWrite each value without spaces in it."
        )
    return Pair(found[1], found[2], found[3].strip("\"'"))


def set_key(draft: Draft, names: KnownNames, owner: Owner, pair: Pair) -> None:
    if _is_unchanged(draft, owner, pair):
        return
    name, _, tres = _name_of(owner.place, pair.key).partition("=")
    key, text = Key(owner, name), f"{tres}={pair.text}" if tres else pair.text
    is_list = isinstance(DEFAULTS[owner.place].get(name), tuple)
    if pair.sign and (not is_list or owner == CONF):
        raise SlurmcapError(
            f"Slurm has no {pair.sign}= for {name}.\nWrite {name}= and all of its new value."
        )
    if name == "SchedulerParameters":
        _set_scheduler_parameters(draft, text)
    elif is_list:
        _set_list(draft, names, key, pair)
    elif "TRES" in name:
        _set_tres(draft, names, key, text)
    elif name == "QOS":
        draft.set(key, text and find("QOS", text, names.qos))
    elif name == "Parent":
        _set_parent(draft, key, find("account", text, names.accounts))
    elif (owner.place, name) == ("partition", "Priority"):
        for each in ("PriorityTier", "PriorityJobFactor"):
            set_key(draft, names, owner, pair._replace(key=each))
    elif name == "Fairshare" and (owner.user or Key(owner, "Share") in draft.rows):
        raise not_simulated("a change to a user's Fairshare, or to one that is `parent`")
    else:
        draft.set(key, read_value(key, text))


def _name_of(place: Place, typed: str) -> str:
    own = {name.lower(): name for name in _SETTABLE[place]}
    name = own.get(typed.lower()) or _ALIASES.get(typed.lower(), "")
    if name.partition("=")[0] in _SETTABLE[place]:
        return name
    if typed.lower() in ("nodes", "nodename"):
        way_out = "Leave it out, and change the nodes with add_nodes or retire"
    else:
        way_out = nearest(typed, _SETTABLE[place])
    whose = {"conf": "in slurm.conf", "qos": "of a QOS", "association": "of an association"}
    raise SlurmcapError(
        f"{typed} is not a setting {whose.get(place, 'of a partition')} that the replay can "
        f"simulate.\n{way_out}."
    )


def _is_unchanged(draft: Draft, owner: Owner, pair: Pair) -> bool:
    """A line that is pasted whole may repeat what the replay does not model."""
    for name, harmless in HARMLESS_AT[owner.place].items():
        if name.lower() == pair.key.lower():
            today = draft.value(Key(owner, name))
            is_usual = today is None and re.fullmatch(harmless, pair.text.lower())
            return bool(is_usual) or str(today).lower() == pair.text.lower()
    return False


def _set_list(draft: Draft, names: KnownNames, key: Key, pair: Pair) -> None:
    old, given = set(draft.entries(key)), parse_list(key.name, pair.text)
    if given == {"-1" if key.owner.place == "qos" else "all"}:
        given = set()
    new = {"": given, "+": old | given, "-": old - given}[pair.sign]
    for entry in sorted((given - old) | (old - new)):
        if key.name in WORDS:
            if entry not in map(str.lower, WORDS[key.name]):
                raise _unfollowed(key.name, entry, old)
        elif key.name == "AccountingStorageTRES":
            _tres_named(entry, names)
        elif entry not in old and key.name.endswith("Accounts"):
            find("account", entry, names.accounts)
        elif entry not in old:
            find("QOS", entry, names.qos)
    draft.set(key, tuple(sorted(new)))


def _unfollowed(name: str, entry: str, old: set[str]) -> SlurmcapError:
    if entry in old:
        return not_simulated(f"{name} without {entry}", f"Keep {entry} in the list.")
    return not_simulated(f"{name}={entry}", f"{nearest(entry, WORDS[name])}.")


def _set_scheduler_parameters(draft: Draft, text: str) -> None:
    """The line takes the place of today's, as it would in slurm.conf."""
    key, given = Key(CONF, "SchedulerParameters"), parse_entries(text)
    old, new = set(draft.entries(key)), parse_list(key.name, text)
    if added := sorted(new - old):
        name = added[0].partition("=")[0]
        raise not_simulated(f"SchedulerParameters={added[0]}", f"{nearest(name, BACKFILL)}.")
    for name in BACKFILL:
        own = Key(CONF, name)
        if name in given:
            draft.set(own, read_value(own, given[name]))
        elif draft.is_known(own) and old == new:
            draft.set(own, DEFAULTS["conf"][name])
    if old != new:
        raise not_simulated(
            f"SchedulerParameters without {', '.join(sorted(old - new))}",
            f"The line replaces today's whole list, so write {scheduler_parameters(draft)}",
        )


def _set_tres(draft: Draft, names: KnownNames, key: Key, text: str) -> None:
    """sacctmgr changes only the TRES that it is given. slurm.conf's list replaces today's."""
    entries = parse_entries(text)
    if key.owner == CONF:
        entries = {own.tres: "0" for own in draft.keys_of(CONF, key.name)} | entries
    elif not entries:
        raise SlurmcapError(f"{key.name} names no TRES.\nTo clear one, write gres/gpu=-1.")
    for tres, amount_text in entries.items():
        own = key._replace(tres=tres)
        if is_modelled(tres) or str(draft.value(own)).removesuffix(".0") != amount_text:
            own = key._replace(tres=_tres_named(tres, names))
            draft.set(own, read_amount(own, amount_text))


def _tres_named(tres: str, names: KnownNames) -> str:
    name, colon, gpu_type = tres.partition(":")
    if name == "gres/gpu" and colon:
        return f"{name}:{find('type of GPU', gpu_type, names.gpu_types)}"
    if not tres or tres not in COLUMN_OF_TRES:
        known = list(filter(None, COLUMN_OF_TRES))
        raise not_simulated(f"the TRES {tres!r}", f"{nearest(tres, known)}.")
    return tres


def _set_parent(draft: Draft, key: Key, name: str) -> None:
    parent = Owner("association", account=name)
    if key.owner.user or key.owner in (parent, *draft.parents(parent)):
        raise SlurmcapError(
            f"{key.owner.user or key.owner.account!r} cannot be moved under {name!r}.\n"
            "Only an account has a parent, and that cannot be an account below it."
        )
    draft.set(key, name)
