"""Applies `sacctmgr modify`, and the adding and deleting of a QOS."""

import re

from slurmcap.cluster.settings import CONF, Owner
from slurmcap.cluster.settings.rows import Key
from slurmcap.errors import SlurmcapError
from slurmcap.scenarios.lines.draft import ADDED, Draft
from slurmcap.scenarios.lines.keys import Pair, pair_of, set_key
from slurmcap.scenarios.lines.names import KnownNames, find, nearest
from slurmcap.scenarios.lines.values import not_simulated

_VERBS = {
    **dict.fromkeys(("modify", "update"), "modify"),
    **dict.fromkeys(("add", "create"), "add"),
    **dict.fromkeys(("delete", "remove"), "delete"),
}
# What each kind of thing can be chosen by.
_CONDITIONS = {
    "qos": ("name",),
    "account": ("name", "parent", "cluster"),
    "user": ("name", "account", "partition", "cluster"),
}

Conditions = dict[str, list[str]]


def run_sacctmgr(draft: Draft, names: KnownNames, arguments: list[str]) -> None:
    words = [word for word in arguments if not word.startswith("-")]
    typed_verb, typed_kind, *rest = *words, *[""] * (2 - len(words))
    verb = next((own for word, own in _VERBS.items() if _is_short_for(typed_verb, word)), "")
    kind = next((own for own in _CONDITIONS if _is_short_for(typed_kind, f"{own}s")), "")
    if not verb or not kind or (verb != "modify" and kind != "qos"):
        raise not_simulated(
            f"`sacctmgr {typed_verb} {typed_kind}`",
            "It follows `modify qos`, `modify account`, `modify user` and `add qos`.",
        )
    conditions, pairs = _clauses(kind, rest, is_adding=verb == "add")
    for cluster in conditions.pop("cluster", ()):
        if (own := draft.value(Key(CONF, "ClusterName"))) and cluster.lower() != own:
            raise SlurmcapError(f"It is for the cluster {cluster!r}.\nThis one is {own!r}.")
    if verb == "modify" and not pairs:
        raise SlurmcapError("It sets nothing.\nPut `set` before the new values.")
    if verb != "modify" and not conditions:
        raise SlurmcapError("It names no QOS.\nPut the name after `qos`.")
    if verb == "add":
        _add_qos(draft, names, conditions["name"])
    for owner in _chosen(draft, names, kind, conditions):
        if verb == "delete":
            _delete_qos(draft, names, owner)
        for pair in pairs:
            if pair.key.lower() != "description":
                set_key(draft, names, owner, pair)


def _is_short_for(typed: str, word: str) -> bool:
    return len(typed) >= 3 and word.startswith(typed.lower())


def _clauses(kind: str, words: list[str], *, is_adding: bool) -> tuple[Conditions, list[Pair]]:
    """Either of `where` and `set` may come first, and a bare word is a name."""
    conditions: Conditions = {}
    pairs, is_setting = [], False
    for word in words:
        if word.lower() in ("where", "set"):
            is_setting = word.lower() == "set"
            continue
        pair = pair_of(word if "=" in word or is_setting else f"name={word}")
        by = pair.key.lower().removesuffix("s")
        by = "name" if by == kind.removesuffix("s") else by
        if is_setting or (is_adding and by != "name"):
            pairs.append(pair)
        elif by in _CONDITIONS[kind]:
            conditions.setdefault(by, []).extend(pair.text.split(","))
        else:
            raise SlurmcapError(
                f"It chooses by {pair.key}, which slurmcap cannot.\nPut `set` before a new value. "
                f"To choose: {nearest(pair.key, _CONDITIONS[kind]).lower()}."
            )
    return conditions, pairs


def _chosen(draft: Draft, names: KnownNames, kind: str, conditions: Conditions) -> list[Owner]:
    """As in sacctmgr, a condition that is not given leaves all in."""

    def among(by: str, what: str, known: set[str]) -> set[str]:
        return {find(what, name, known) for name in conditions.get(by, ())} or known

    if kind == "qos":
        return [Owner("qos", name) for name in sorted(among("name", "QOS", names.qos))]
    if kind == "account":
        parents = among("parent", "account", names.accounts)
        accounts = sorted(among("name", "account", names.accounts))
        owners = [Owner("association", account=name) for name in accounts]
        owners = [own for own in owners if draft.value(Key(own, "Parent")) in parents]
        owners = [own for own in owners if own.account != "root" or "name" in conditions]
    else:
        users = among("name", "user", {str(own.user) for own in names.users})
        accounts = sorted(among("account", "account", names.accounts))
        partitions = {
            find("partition", name, names.partitions) if name else None
            for name in conditions.get("partition", ())
        }
        owners = [own for own in names.users if own.user in users and own.account in accounts]
        owners = [own for own in owners if own.partition in partitions or not partitions]
    if not owners:
        raise SlurmcapError(
            "No association meets all of its conditions.\nSee `sacctmgr show assoc`."
        )
    return sorted(owners, key=str)


def _add_qos(draft: Draft, names: KnownNames, new: list[str]) -> None:
    for name in map(str.lower, new):
        if name in map(str.lower, names.qos):
            raise SlurmcapError(f"The QOS {name!r} exists.\nChange it with `sacctmgr modify qos`.")
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise SlurmcapError(f"A QOS cannot be named {name!r}.\nUse letters, digits, - and _.")
        add_qos(draft, names, name)


def add_qos(draft: Draft, names: KnownNames, name: str) -> Owner:
    names.qos.add(name)
    draft.set(Key(Owner("qos", name), ADDED), name)
    return Owner("qos", name)


def _delete_qos(draft: Draft, names: KnownNames, owner: Owner) -> None:
    if not draft.value(Key(owner, ADDED)):
        raise not_simulated(f"where the jobs of the QOS {owner.qos!r} would go")
    names.qos.discard(str(owner.qos))
    for key in draft.keys_of(owner):
        draft.set(key, None)
