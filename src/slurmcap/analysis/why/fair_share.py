"""Where a user or an account stood in fair share, worked out from the jobs as Fair Tree does."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from slurmcap.analysis.why.lookup import Lookup
from slurmcap.cluster.settings import SlurmSettings

ROOT = "root"
Member = tuple[str, str | None]  # an account, and a user in it or None for the account itself


@dataclass(frozen=True)
class Level:
    """One association, against the others that share its parent's part."""

    account: str
    user_name: str | None
    within: str  # the parent account
    share: float | None  # None if it is not listed, or has Fairshare=parent
    used_share: float

    @property
    def factor(self) -> float:
        """sshare's LevelFS. A user with Fairshare=parent goes first in its account."""
        if self.share == 0:
            return 0
        return self.share / self.used_share if self.share and self.used_share else math.inf


@dataclass(frozen=True)
class Standing:
    at: datetime
    half_life_seconds: float  # 0 is no decay
    weight: float | None  # PriorityWeightFairshare; None unless Slurm's settings were loaded
    levels: list[Level]  # from the top of the tree down
    rank: int | None  # 1 goes first; only for a user whose shares are listed
    users: int


class Tree:
    """Accounts that no listing places are taken to be directly under root."""

    def __init__(
        self,
        parents: Mapping[str, str],
        shares: Mapping[Member, float | None],
        used: Mapping[Member, float],
    ) -> None:
        self.parents, self.shares = parents, shares
        self.has_shares = any(own is not None for own in shares.values())
        self.used: dict[Member, float] = defaultdict(float)
        for (account, user), amount in used.items():
            self.used[account, user or ""] += amount
            for each in {*self.above(account), ROOT}:
                self.used[each, None] += amount
        self.shares_within: dict[str, float] = defaultdict(float)
        for member, own in shares.items():
            if member != (ROOT, None):
                self.shares_within[self._parent(member)] += own or 0

    def above(self, account: str) -> list[str]:
        """The account and its ancestors, short of root."""
        chain: list[str] = []
        while account != ROOT and account not in chain:
            chain.append(account)
            account = self.parents.get(account, ROOT)
        return chain

    def below(self, account: str) -> list[str]:
        """The account and its descendants."""
        return sorted({account, *(each for each in self.parents if account in self.above(each))})

    def levels(self, member: Member) -> list[Level]:
        chain: list[Member] = [(each, None) for each in self._competing(member[0])[::-1]]
        return [self._level(each) for each in chain + [member] * (member[1] is not None)]

    def rank(self, member: Member) -> tuple[int | None, int]:
        """The user's place among all that are listed, and how many those are."""
        users = [each for each in self.shares if each[1] is not None]
        if not self.has_shares or member not in self.shares or member[1] is None:
            return None, len(users)
        factors = {each: [level.factor for level in self.levels(each)] for each in users}
        return 1 + sum(own > factors[member] for own in factors.values()), len(users)

    def _competing(self, account: str) -> list[str]:
        """An account with Fairshare=parent is no level: its members compete in the one above."""
        above = self.above(account)
        return [
            a for a in above if not self.has_shares or self.shares.get((a, None), 1) is not None
        ]

    def _parent(self, member: Member) -> str:
        account, user = member
        start = account if user is not None else self.parents.get(account, ROOT)
        return next(iter(self._competing(start)), ROOT)

    def _level(self, member: Member) -> Level:
        parent, own = self._parent(member), self.shares.get(member)
        share = None if own is None else own / (self.shares_within[parent] or 1)
        return Level(*member, parent, share, self.used[member] / (self.used[parent, None] or 1))


def read_tree(lookup: Lookup, moment: datetime, half_life_seconds: float | None = None) -> Tree:
    """Without a half-life it has no use, and is quick to read."""
    lookup.history.compute("associations", "qos")
    listed = lookup.rows("shares", moment=moment)
    used = []
    if half_life_seconds is not None:
        used = lookup.rows("recent_use", moment=moment, half_life=float(half_life_seconds))
    accounts = [row for row in listed if row["user_name"] is None]
    return Tree(
        {row["account"]: row["parent_account"] or ROOT for row in accounts},
        {(row["account"], row["user_name"]): row["shares"] for row in listed},
        {(row["account"] or ROOT, row["user_name"]): row["used"] for row in used},
    )


def standing_of(
    lookup: Lookup,
    settings: SlurmSettings,
    moment: datetime,
    account: str | None,
    user_name: str | None,
) -> Standing:
    conf, member = settings.at(moment.timestamp()).conf, (account or ROOT, user_name)
    tree = read_tree(lookup, moment, conf.PriorityDecayHalfLife)
    weight = 0 if "basic" in conf.PriorityType else conf.PriorityWeightFairshare
    rank, users = tree.rank(member)
    return Standing(
        at=moment.astimezone(lookup.zone),
        half_life_seconds=conf.PriorityDecayHalfLife,
        weight=weight if settings.is_loaded("conf") else None,
        levels=tree.levels(member),
        rank=None if "no_fair_tree" in conf.PriorityFlags else rank,
        users=users,
    )
