"""Hours and money in exact hundredths, so that every sum on a statement adds up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from itertools import accumulate, pairwise

# Unrounded, in the order of the fields of `Amounts`.
Measured = Sequence[float | None]


@dataclass(frozen=True)
class Amounts:
    """None is what the export does not say, or a charge with no rate."""

    cpu_hours: Decimal | None = None
    gpu_hours: Decimal | None = None
    billing_hours: Decimal | None = None
    charge: Decimal | None = None

    @classmethod
    def rounded(cls, rows: Iterable[Measured]) -> "Amounts":
        """The sum of the rows."""
        known = ([v for v in column if v is not None] for column in zip(*rows, strict=True))
        return cls(*(_hundredths(sum(values)) if values else None for values in known))

    @property
    def values(self) -> list[Decimal | None]:
        return list(vars(self).values())

    def __bool__(self) -> bool:
        return any(self.values)

    def __add__(self, other: "Amounts") -> "Amounts":
        pairs = zip(self.values, other.values, strict=True)
        return Amounts(*(b if a is None else a + (b or 0) for a, b in pairs))

    def __sub__(self, other: "Amounts") -> "Amounts":
        return self + Amounts(*(each and -each for each in other.values))

    def divided_among(self, rows: Sequence[Measured]) -> list["Amounts"]:
        """The rows, each rounded up or down so that together they come to this."""
        columns = map(_divided, self.values, zip(*rows, strict=True))
        return [Amounts(*row) for row in zip(*columns, strict=True)]


def _hundredths(value: float) -> Decimal:
    # A float's last digits depend on the order of a sum, and must not decide half a cent.
    return Decimal(f"{value:.6f}").quantize(Decimal("0.01"), ROUND_HALF_UP)


def _divided(total: Decimal | None, parts: Measured) -> list[Decimal | None]:
    running = list(accumulate((part or 0 for part in parts), initial=0.0))
    scale = float(total or 0) / (running[-1] or 1)
    steps = pairwise(_hundredths(each * scale) for each in running)
    return [None if part is None else b - a for part, (a, b) in zip(parts, steps, strict=True)]
