"""Columns of times in any usual spelling, read in the site's zone."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from slurmcap.errors import SlurmcapError
from slurmcap.sources import cells
from slurmcap.sources.reading import INSTANT, ReadOptions

NO_TIME = ("", "unknown", "none", "n/a", "na", "nan", "nat", "null", "-", "0", "#n/a", "\\n")
_WALL = pl.Datetime("us")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPELLED = (
    r"^(?P<a>[0-9]{1,4}|[a-z]{3,9})(?P<mark>[-/. ]) ?(?P<b>[0-9]{1,2}|[a-z]{3,9})[-/., ]+"
    r"(?P<c>[0-9]{1,4})"
    r"(?:(?:[t_ ,-]+| at )(?P<hour>[0-9]{1,2})[:.](?P<minute>[0-9]{2})"
    r"(?:[:.](?P<second>[0-9]{2})(?:[.,](?P<fraction>[0-9]+))?)?\s?(?:(?P<half>[ap])\.?m\.?)?)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<east>[0-9]{1,2}):?(?P<east_minutes>[0-9]{2})?)?$"
)
_REWRITES = (
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +", ""),
    (r"^([a-z]{3}) +([0-9]{1,2}) ([0-9:]{8})( utc| gmt)? ([0-9]{4})$", "$1 $2 $5 $3$4"),
    (r"^([0-9]{4})([0-9]{2})([0-9]{2})[t ]([0-9]{2}):?([0-9]{2}):?([0-9]{2})", "$1-$2-$3 $4:$5:$6"),
    (
        r"^((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})([0-9]{2})([0-9]{2})([0-9]{2})$",
        "$1-$2-$3 $4:$5:$6",
    ),
)
SPREADSHEET_DAYS = (32_000, 60_000)  # 1987 to 2064
SPREADSHEET_DAYS_AT_1970 = 25_569


class Clock:
    """Reads the times of one file, and remembers what earlier batches showed about them."""

    def __init__(self, options: ReadOptions) -> None:
        self._zone = options.timezone
        self._order = options.date_order
        self.zone_used: str | None = None  # set once a time without an offset has been read

    def read(self, columns: Mapping[str, pl.Series], warnings: Counter[str]) -> pl.DataFrame:
        """Each column as instants, and as `NAME_later`: the second reading of a repeated hour."""
        walls = {name: _iso_wall(column) for name, column in columns.items()}
        parts = {
            name: _take_apart(column.filter(walls[name].is_null()))
            for name, column in columns.items()
        }
        self._learn_order([part for part in parts.values() if not part.is_empty()])
        read = []
        for name, column in columns.items():
            wall, exact = walls[name], pl.Series([None], dtype=INSTANT)
            if not parts[name].is_empty():
                others = column.to_frame("cell").join(
                    self._put_together(parts[name]), on="cell", how="left", maintain_order="left"
                )
                wall, exact = wall.fill_null(others["wall"]), others["exact"]
                if name == "submitted_at" and others["is_coarse"].all(ignore_nulls=False):
                    warnings[_COARSE] += column.len()
            first, later = self._localise(wall, warnings)
            read += [first.fill_null(exact).alias(name), later.alias(f"{name}_later")]
        return pl.DataFrame(read)

    def _localise(self, wall: pl.Series, warnings: Counter[str]) -> tuple[pl.Series, pl.Series]:
        never = pl.Series(dtype=INSTANT).extend_constant(None, wall.len())
        if wall.null_count() == wall.len():
            return never, never
        self.zone_used = self._zone
        if self._zone == "UTC":
            return wall.dt.replace_time_zone("UTC"), never
        cell, day = pl.col("wall"), pl.duration(days=1)
        later = cell.dt.replace_time_zone(self._zone, ambiguous="latest", non_existent="null")
        both = wall.to_frame("wall").with_columns(
            first=cells.localise(cell, self._zone), later=later.dt.convert_time_zone("UTC")
        )
        if skipped := both["first"].null_count() - wall.null_count():
            warnings[_SKIPPED.format(zone=self._zone)] += skipped
            as_the_day_before = cells.localise(cell - day, self._zone) + day
            both = both.with_columns(pl.col("first").fill_null(as_the_day_before))
        both = both.with_columns(later=pl.when(pl.col("later") != pl.col("first")).then("later"))
        return both["first"], both["later"]

    def _learn_order(self, parts: list[pl.DataFrame]) -> None:
        if not parts or self._order:
            return
        dates = pl.concat(parts).filter("is_order_open")
        day_first = dates.filter(pl.col("a").is_between(13, 31), pl.col("b") <= 12)
        month_first = dates.filter(pl.col("b").is_between(13, 31), pl.col("a") <= 12)
        doubtful = dates.filter(pl.col("a") != pl.col("b"), pl.max_horizontal("a", "b") <= 12)
        if day_first.is_empty() != month_first.is_empty():
            self._order = "month-first" if day_first.is_empty() else "day-first"
        elif not doubtful.is_empty() or not day_first.is_empty():
            example = pl.concat([doubtful, day_first])["cell"][0]
            raise SlurmcapError(
                f'its dates, such as "{example}", could have the day or the month first. Set '
                'date_order = "day-first" or "month-first" under [csv] in the config.'
            )

    def _put_together(self, parts: pl.DataFrame) -> pl.DataFrame:
        a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
        is_month_first = pl.col("starts_with_month") | (
            pl.col("is_order_open") & (self._order == "month-first")
        )
        year = pl.when(c >= 100).then(c).when(c >= 70).then(c + 1900).otherwise(c + 2000)
        date = (
            pl.when(a > 31)
            .then(pl.format("{}-{}-{}", a, b, c))
            .when(is_month_first)
            .then(pl.format("{}-{}-{}", year, a, b))
            .otherwise(pl.format("{}-{}-{}", year, b, a))
        )
        midnight = date.str.to_date("%Y-%m-%d", strict=False).cast(_WALL)
        wall = _plausible(midnight + pl.duration(microseconds="micros"))
        exact = (wall - pl.duration(minutes="minutes_east")).dt.replace_time_zone("UTC")
        return parts.select(
            "cell",
            "is_coarse",
            wall=pl.coalesce(pl.when(pl.col("minutes_east").is_null()).then(wall), "serial"),
            exact=pl.coalesce(exact, "epoch"),
        )


_SKIPPED = (
    "Times fall in the hour that the clocks skip in {zone}, so the file may be in another zone. "
    "Check --timezone."
)
_COARSE = (
    "Times have no seconds, as after a spreadsheet has saved them, so short waits and gaps "
    "between arrivals are rounded. Load the original export if you have it."
)


def is_no_time(column: pl.Series) -> pl.Series:
    """Whether each cell is one of the ways of saying that there is no such time."""
    return column.str.strip_chars().str.to_lowercase().is_in(NO_TIME).fill_null(True)


def _plausible(wall: pl.Expr) -> pl.Expr:
    return pl.when(wall.dt.epoch("s").is_between(cells.FIRST_EPOCH, cells.LAST_EPOCH)).then(wall)


def _iso_wall(column: pl.Series) -> pl.Series:
    """The quick way, for the two spellings that nearly every file has."""
    mark = " " if column.head(100).str.contains("^.{10} ").any() else "T"
    cell = pl.when(pl.first().str.len_bytes() == 19).then(pl.first())
    wall = cell.str.to_datetime(
        f"%Y-%m-%d{mark}%H:%M:%S", time_unit="us", strict=False, cache=False
    )
    return column.to_frame().select(wall).select(_plausible(pl.first())).to_series()


def _take_apart(column: pl.Series) -> pl.DataFrame:
    """The numbers in each distinct cell, before it is known which of them is the day."""
    distinct = column.drop_nulls().unique()
    frame = distinct.filter(~is_no_time(distinct)).to_frame("cell")
    if frame.is_empty():
        return frame
    numbers = frame["cell"].str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    epoch, serial = _from_numbers(numbers)
    spelled: pl.Expr = pl.when(epoch.is_null()).then(
        pl.col("cell").str.strip_chars().str.to_lowercase()
    )
    for pattern, replacement in _REWRITES:
        spelled = spelled.str.replace(pattern, replacement)
    frame = frame.with_columns(parts=spelled.str.extract_groups(_SPELLED)).unnest("parts")
    is_named = pl.col("a").str.contains("[a-z]") | pl.col("b").str.contains("[a-z]")
    return frame.select(
        "cell",
        *(_date_part(name) for name in "abc"),
        starts_with_month=pl.col("a").str.contains("[a-z]"),
        # Only places that put the day first write dates with dots.
        is_order_open=~is_named & (pl.col("mark") != ".") & (pl.col("a").str.len_bytes() <= 2),
        is_coarse=pl.col("a").is_not_null() & pl.col("second").is_null(),
        micros=_micros_since_midnight(),
        minutes_east=_minutes_east(),
        epoch=epoch,
        serial=serial,
    )


def _from_numbers(numbers: pl.Series) -> tuple[pl.Expr, pl.Expr]:
    """Seconds, or a finer unit, since 1970; and a spreadsheet's count of days."""
    number = pl.lit(numbers)
    epoch = pl.coalesce(cells.from_epoch(number / 1000**power) for power in range(4))
    # Seconds from the start of a trace can fall in the same range, but then not all of them do.
    are_days = numbers.is_between(*SPREADSHEET_DAYS).all() and (numbers % 1 > 0).any()
    seconds = ((pl.when(are_days).then(number) - SPREADSHEET_DAYS_AT_1970) * 86_400).round()
    return epoch, cells.from_epoch(seconds).dt.replace_time_zone(None)


def _date_part(name: str) -> pl.Expr:
    month = pl.col(name).str.head(3).replace_strict(_MONTHS, range(1, 13), default=None)
    return pl.coalesce(pl.col(name).cast(pl.Int64, strict=False), month)


def _micros_since_midnight() -> pl.Expr:
    hour, minute, second = (
        pl.col(name).cast(pl.Int64).fill_null(0) for name in ("hour", "minute", "second")
    )
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    micros = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    is_valid = (hour < 24) & (minute < 60) & (second <= 60)
    return pl.when(is_valid).then((hour * 3600 + minute * 60 + second) * 1_000_000 + micros)


def _minutes_east() -> pl.Expr:
    minutes = pl.col("east").cast(pl.Int64) * 60 + pl.col("east_minutes").cast(pl.Int64).fill_null(
        0
    )
    signed = pl.when(pl.col("sign") == "-").then(-minutes).otherwise(minutes)
    return pl.coalesce(signed, pl.when(pl.col("utc").is_not_null()).then(0))
