"""Settings while they are being changed, in which a value passes down as it does in Slurm."""

from functools import cached_property

from slurmcap.cluster.settings import CONF, Owner, Setting, SlurmSettings
from slurmcap.cluster.settings.fields import default_of
from slurmcap.cluster.settings.rows import Key, Value
from slurmcap.cluster.settings.value import TODAY

# An association without one of these has its parent's, and sacctmgr lists that as if its own.
INHERITED = ("MaxJobs", "MaxWall", "Priority")
# Only a QOS that a scenario adds has a row of this name.
ADDED = "Name"
PREEMPT_MODE = Key(CONF, "PreemptMode")


class Draft:
    def __init__(self, today: SlurmSettings) -> None:
        self.today = today
        self.rows = {row.key: row for row in today.rows if row.holds_at(TODAY)}
        self.named: dict[Key, None] = {}  # those that a line has set, in order
        self._written: dict[Key, Value | None] = {}

    def value(self, key: Key) -> Value | None:
        """Its own, or else what it inherits."""
        value = self._written[key] if key in self._written else self.own(key)
        return self.inherited(key) if value in (None, default_of(key)) else value

    def inherited(self, key: Key) -> Value | None:
        """What it would be, were it not set."""
        above = self._above(key)
        return self.value(above) if above else default_of(key)

    def entries(self, key: Key) -> tuple[str, ...]:
        value = self.value(key)
        return value if isinstance(value, tuple) else ()

    def keys_of(self, owner: Owner, name: str | None = None) -> list[Key]:
        keys = dict.fromkeys([*(row.key for row in self.today.of(owner)), *self._written])
        return [key for key in keys if key.owner == owner and name in (None, key.name)]

    def set(self, key: Key, value: Value | None) -> None:
        """None unsets it. Those that had the same value from above take the new one."""
        self.named[key] = None
        if key.name == "Parent":
            self._move(key, value)
        elif self._above(key) and value in (None, default_of(key)):
            self._pass_down(key, self.inherited(key))
        else:
            self._pass_down(key, value)

    def settings(self) -> SlurmSettings:
        """A value that is loaded already keeps its row, and with that its past."""
        before = Draft(self.today)
        changed = {
            key: value
            for key, value in self._written.items()
            if value != before.own(key) or not before.is_known(key)
        }
        new = (Setting(k.owner, k.name, v, k.tres) for k, v in changed.items() if v is not None)
        return self.today.without(changed).with_rows(new)

    def own(self, key: Key) -> Value | None:
        """Today's, without what it inherits."""
        return self.rows[key].value if key in self.rows else default_of(key)

    def is_known(self, key: Key) -> bool:
        """A listing has no row for a limit that is not set, but slurm.conf has one for each key."""
        if row := self.rows.get(key):
            return row.source in ("loaded", "proposed")
        is_listed = key.owner.place in self._loaded or Key(key.owner, ADDED) in self.rows
        return is_listed and (key.owner != CONF or bool(key.tres))

    def parents(self, owner: Owner) -> list[Owner]:
        """Of an association, the nearest first."""
        chain = [owner]
        while True:
            last = chain[-1]
            account = last.account if last.user else self.value(Key(last, "Parent"))
            parent = Owner("association", account=str(account))
            if parent in chain:
                return chain[1:]
            chain.append(parent)

    def _above(self, key: Key) -> Key | None:
        if key.owner.place == "association" and key.name in INHERITED:
            parents = self.parents(key.owner)
            # Listings that disagree can make a circle, which never reaches root.
            is_rooted = parents and parents[-1].account == "root"
            return key._replace(owner=parents[0]) if is_rooted else None
        return PREEMPT_MODE if (key.owner.place, key.name) == ("partition", "PreemptMode") else None

    def _pass_down(self, key: Key, value: Value | None) -> None:
        old = self.value(key)
        heirs = [own for own in self._below(key) if own not in self.named]
        for heir in [own for own in heirs if self.value(own) == old]:
            self._pass_down(heir, value)
        self._written[key] = value

    def _below(self, key: Key) -> list[Key]:
        if key == PREEMPT_MODE:
            return [own for own in self.rows if self._above(own) == key]
        owners = self._children.get(key.owner, ()) if key.name in INHERITED else ()
        return [key._replace(owner=owner) for owner in owners]

    def _move(self, key: Key, parent: Value | None) -> None:
        keys = [key._replace(name=name) for name in INHERITED]
        following = [own for own in keys if self.value(own) == self.inherited(own)]
        above = Owner("association", account=str(parent))
        for own in following:
            if own not in self.named:
                self._pass_down(own, self.value(own._replace(owner=above)))
        self._written[key] = parent
        vars(self).pop("_children", None)

    @cached_property
    def _loaded(self) -> frozenset[str]:
        return frozenset(row.owner.place for row in self.rows.values() if row.source == "loaded")

    @cached_property
    def _children(self) -> dict[Owner, list[Owner]]:
        found: dict[Owner, list[Owner]] = {}
        listed = (key.owner for key, row in self.rows.items() if not row.is_inferred)
        for owner in dict.fromkeys(own for own in listed if own.place == "association"):
            if above := self._above(Key(owner, INHERITED[0])):
                found.setdefault(above.owner, []).append(owner)
        return found
