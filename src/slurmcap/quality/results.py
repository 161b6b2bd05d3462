"""What the checks found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    suite: str
    check: str
    # `not_checked` where the data has nothing of the kind, so that it could not have failed.
    status: Literal["passed", "failed", "not_checked"]
    is_blocking: bool
    problem: str | None = None
    failures: int | None = None
    examples: tuple[str, ...] = ()
    doubt: str | None = None
    way_out: str | None = None
    withholds_advice: bool = True  # if it blocks


@dataclass(frozen=True)
class Quality:
    status: Literal["passed", "warned", "blocked"]
    checks: list[Check]

    @property
    def failed(self) -> list[Check]:
        """The blocking ones first."""
        failed = (check for check in self.checks if check.status == "failed")
        return sorted(failed, key=lambda check: not check.is_blocking)
