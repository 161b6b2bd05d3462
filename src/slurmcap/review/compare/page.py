"""Gathers a comparison's sentences and tables, for its page, the review and the terminal."""

from dataclasses import dataclass
from importlib.metadata import version

from slurmcap.phrases import UNIT, sentence
from slurmcap.review.compare import cautions, findings, tables
from slurmcap.review.compare.figures import directions, mean_range, promises_kept, rough
from slurmcap.review.section import Finding
from slurmcap.review.table import Table
from slurmcap.review.templates import environment
from slurmcap.scenarios.comparison import Compared, Comparison
from slurmcap.scenarios.lines import Lines
from slurmcap.units import money

Steps = list[tuple[str, tuple[str, ...]]]  # where some lines go, and the lines


@dataclass(frozen=True)
class Bar:
    """A mean wait and its range, as shares of the chart's width."""

    name: str
    text: str
    wait: float
    span: tuple[float, float] | None


@dataclass(frozen=True)
class ScenarioPart:
    name: str
    what_changes: str
    finding: Finding
    tiles: dict[str, str]  # each figure under its caption
    promises: Table
    gains: list[Table]  # the resource that the finding is about comes first
    apply: Steps
    undo: Steps
    about_lines: list[str]


@dataclass(frozen=True)
class Report:
    finding: Finding
    warnings: list[str]
    overview: Table
    bars: list[Bar]
    unit: str
    waits: list[Table]
    scenarios: list[ScenarioPart]
    assumptions: list[str]


def build_report(result: Comparison) -> Report:
    predicted = [r for r in result.resources if r not in result.check.failed_resources]
    return Report(
        finding=findings.overall(result),
        warnings=cautions.warnings(result),
        overview=tables.overview(result),
        bars=_bars(result) if predicted else [],
        unit=UNIT[result.resources[0]],
        waits=[tables.waits(result, resource) for resource in predicted],
        scenarios=[_part(result, own, n) for n, own in enumerate(result.scenarios, start=1)],
        assumptions=cautions.assumptions(result),
    )


def as_html(result: Comparison) -> str:
    template = environment().get_template("compare/page.html.j2")
    return template.render(result=result, report=build_report(result), version=version("slurmcap"))


def _part(result: Comparison, own: Compared, place: int) -> ScenarioPart:
    return ScenarioPart(
        name=own.name,
        what_changes=findings.what_changes(own),
        finding=findings.finding(result, own),
        tiles=_tiles(result, own),
        promises=tables.promises(result, own, place),
        gains=[tables.gains(result, own, place, each) for each in directions(result, own)],
        apply=_steps(own.change.apply),
        undo=_steps(own.change.undo),
        about_lines=cautions.about_lines(result, own.change),
    )


def _steps(lines: Lines) -> Steps:
    is_partial = any(line.startswith("PartitionName=") for line in lines.conf)
    in_conf = "in slurm.conf" + ", keeping the other keys of a partition's line" * is_partial
    after = (*filter(None, [lines.step_command]), *lines.after)
    steps = [("in a shell", lines.before), (in_conf, lines.conf), ("in a shell", after)]
    return [(where, own) for where, own in steps if own]


def _tiles(result: Comparison, own: Compared) -> dict[str, str]:
    tiles = {}
    if resource := next(iter(directions(result, own)), None):
        stats = own.outcomes[resource].waits.without_filler
        span = mean_range(stats)
        likely = f", likely {' to '.join(map(rough, span))}" if span else ""
        tiles[f"average wait of {UNIT[resource]} jobs{likely}"] = rough(stats.mean_seconds)
    if kept := promises_kept(own.outcomes):
        today = promises_kept({each: result.today.outcomes[each] for each in own.outcomes})
        tiles[f"promises kept; today {today or 'unknown'}"] = kept
    if own.price.items:
        once, yearly = own.price.once, own.price.per_year
        for caption, amount in {
            "to pay once": once,
            f"{'saved' if (yearly or 0) < 0 else 'more to pay'} a year": yearly and abs(yearly),
        }.items():
            tiles[caption] = "Not given" if amount is None else money(amount, result.currency)
    return tiles


def _bars(result: Comparison) -> list[Bar]:
    each = [result.today, *result.scenarios]
    stats = [own.outcomes[result.resources[0]].waits.without_filler for own in each]
    spans = [None, *map(mean_range, stats[1:])]
    waits = [own.mean_seconds or 0 for own in stats]
    longest = max([*waits, *(span[1] for span in spans if span)])
    if not longest:
        return []
    return [
        Bar(
            sentence(own.name) if own is result.today else own.name,
            rough(figures.mean_seconds),
            wait / longest,
            span and (span[0] / longest, span[1] / longest),
        )
        for own, figures, wait, span in zip(each, stats, waits, spans, strict=True)
    ]
