"""How far the predictions are off on this cluster."""

from collections.abc import Sequence

from slurmcap.cluster.settings import Setting
from slurmcap.cluster.settings.text import as_written
from slurmcap.cluster.settings.wording import describe_owner
from slurmcap.model.accuracy import Accuracy, WeekScore, miss_factor
from slurmcap.model.uncertainty import PredictedStats
from slurmcap.phrases import listed
from slurmcap.review import palette
from slurmcap.review.axis import Axis, week_axis, week_places
from slurmcap.review.chart import Chart, Key
from slurmcap.review.replay_wording import cautions, failed_check
from slurmcap.review.results import Review
from slurmcap.review.section import Finding, Section
from slurmcap.review.table import RATIO, SECONDS, TEXT, Column, Table, as_json, with_ratio
from slurmcap.units import MINUTE, duration, percent, times
from slurmcap.warehouse.history import History

# A miss counts against the replay when it is by more than this factor and this long.
WIDE_MISS, SHORTEST_MISS_SECONDS = 2, MINUTE
_KNOWN_FROM = {
    "configuration": "Slurm's configuration",
    "schedule": "the schedule",
    "assumed": "nothing: assumed",
}


def build(history: History, review: Review) -> Section:
    accuracy = review.replay
    if not accuracy.overall.predicted.count:
        return Section("Simulation", _finding(review))
    tables = [_methods_table(review), _tiers_table(review), _scheduler_table(accuracy)]
    charts = {"weeks": [_chart(accuracy.weeks)] if len(accuracy.weeks) > 1 else []}
    return Section("Simulation", _finding(review), tables, charts, accuracy, as_json(tables))


def _methods_table(review: Review) -> Table:
    replay = "Replay, in-sample" if review.replay.is_in_sample else "Predicted"
    columns = [
        Column("Observed", "waits.without_filler.mean_seconds", SECONDS),
        *with_ratio(replay, "predictions.replay"),
        *with_ratio("Kingman", "predictions.kingman"),
        *with_ratio("Allen–Cunneen", "predictions.allen_cunneen"),
    ]
    pools = {
        f"{name} pool": own for name, own in review.pools.items() if name in review.replay.pools
    }
    table = Table("predicted_waits", "Mean wait", columns)
    return table.add("All", review, is_bold=len(pools) > 1).add_parts(pools)


def _tiers_table(review: Review) -> Table:
    before = [Column(f"p95 in {review.replay.fitted_on}", "period_before.p95_seconds", SECONDS)]
    columns = [
        Column("p95 observed", "observed.p95_seconds", SECONDS),
        Column("p95 predicted", "predicted.p95_seconds", SECONDS),
        Column("p95, over the observed", "p95_ratio", RATIO, is_in_brackets=True),
        *([] if review.replay.is_in_sample else before),
        Column("Mean observed", "observed.mean_seconds", SECONDS),
        Column("Mean predicted", "predicted.mean_seconds", SECONDS),
        Column("Mean, over the observed", "mean_ratio", RATIO, is_in_brackets=True),
        Column("Attempts", "predicted.count"),
    ]
    table = Table("replayed_tiers", "Tier", columns)
    table.add("All", review.replay.overall, is_bold=len(review.replay.tiers) > 1)
    return table.add_parts(review.replay.tiers)


def _scheduler_table(accuracy: Accuracy) -> Table:
    columns = [
        Column("Setting", "setting", TEXT),
        Column("Known from", lambda each: _KNOWN_FROM[each.source], TEXT),
    ]
    table = Table("fitted_scheduler", "Mechanism", columns)
    for each in accuracy.mechanisms:
        table.add(each.name, each)
    return table


def _finding(review: Review) -> Finding:
    accuracy = review.replay
    if accuracy.is_in_sample and accuracy.check.has_failed:
        return Finding(
            "The replay could not follow the record", [failed_check(accuracy.check)], True
        )
    if accuracy.overall.predicted.mean_seconds is None:
        return Finding("A simulation needs jobs that ran, with their sizes and run times")
    overall, details = accuracy.overall, []
    if overall.mean_ratio is None:
        headline = (
            f"A simulation gives an average wait of {duration(overall.predicted.mean_seconds)}, "
            "with no observed wait to check it against"
        )
    elif accuracy.is_in_sample:
        headline = (
            f"Fitted to these same jobs, the simulation gives {times(overall.mean_ratio)} their "
            "real average wait"
        )
        details.append(
            "This is in-sample: the replay was fitted on the very waits that it is held against, "
            "so it looks better than it is. Load the quarter before for a fair test."
        )
    else:
        headline = (
            f"From what was known in {accuracy.fitted_on}, the model predicted "
            f"{times(overall.mean_ratio)} the real average wait"
        )
        details.append(
            "It was given this period's arrivals, sizes and run times, and none of its start times."
        )
        details += _against_the_record(accuracy) + how_predicted(accuracy)
    if review.is_synthetic:
        headline += ", which proves nothing, as the same simulator made this history"
    if missed := _widely_missed(accuracy):
        where = f" in {listed(missed)}" if len(accuracy.pools) > 1 else ""
        details.append(
            f"It is off by more than {WIDE_MISS}×{where}, so its waits are only a rough guide."
        )
    shares = accuracy.unexplained_share, accuracy.dependent_work_share
    details += cautions(review.unit, accuracy.never_started, *shares)
    details += _not_modelled(accuracy.not_modelled)
    return Finding(headline, details, is_concern=bool(missed) or accuracy.check.has_failed)


def how_predicted(accuracy: Accuracy) -> list[str]:
    share = round(accuracy.replay_share, 2)
    record = "how long earlier jobs really waited when the cluster was as crowded"
    source = (
        f"The prediction is {percent(share)} a replay of this cluster's scheduler, and the rest is "
        f"{record}."
        if share
        else f"The prediction rests on {record}."
    )
    if accuracy.check.has_failed:
        return [source, failed_check(accuracy.check)]
    if accuracy.replay_ratio is None:
        return [source]
    alone = (
        f"On the jobs that it was fitted to, the replay alone gives {times(accuracy.replay_ratio)}"
    )
    return [source, f"{alone} the observed mean wait."]


def _not_modelled(settings: Sequence[Setting]) -> list[str]:
    """One example of each, as hundreds of QOS can have the same."""
    by_name: dict[str, list[Setting]] = {}
    for each in settings:
        by_name.setdefault(each.name, []).append(each)
    examples = [
        f"{as_written(first)} ({describe_owner(first.owner) or 'slurm.conf'}"
        + (f", and {len(others)} more)" if others else ")")
        for first, *others in by_name.values()
    ]
    if not examples:
        return []
    return [f"These settings change scheduling and are not modelled: {'; '.join(examples)}."]


def _against_the_record(accuracy: Accuracy) -> list[str]:
    score, lines = accuracy.overall, []
    observed = score.observed.mean_seconds or 0
    if isinstance(score.predicted, PredictedStats) and score.predicted.mean_range_seconds:
        low, high = score.predicted.mean_range_seconds
        lines.append(
            f"Its range was {duration(low)} to {duration(high)}, which should hold four times in "
            f"five. The mean wait was {duration(observed)}, "
            f"{'inside' if low <= observed <= high else 'outside'} it."
        )
    if score.period_before and score.period_before.mean_seconds is not None:
        repeated = times(score.period_before.mean_seconds / observed)
        lines.append(f"Simply repeating {accuracy.fitted_on} would have given {repeated}.")
    return lines


def _widely_missed(accuracy: Accuracy) -> list[str]:
    return [
        pool
        for pool, score in accuracy.pools.items()
        if (miss_factor(score.mean_ratio) or 1) > WIDE_MISS
        and abs((score.predicted.mean_seconds or 0) - (score.observed.mean_seconds or 0))
        > SHORTEST_MISS_SECONDS
    ]


def _chart(weeks: Sequence[WeekScore]) -> Chart:
    observed = [week.observed_mean_seconds for week in weeks]
    replayed = [week.predicted_mean_seconds for week in weeks]
    peaks = [max(filter(None, own), default=0) for own in (observed, replayed)]
    days = [week.week for week in weeks]
    chart = Chart(
        "Mean wait in each week",
        f"The worst week's mean wait was {duration(peaks[0])}, and "
        f"{duration(peaks[1])} was predicted.",
        week_axis("Week starting", days),
        Axis("Mean wait", "seconds"),
    )
    chart.bars(Key("observed", palette.FILLER), week_places(days), observed)
    chart.dotted_line(Key("predicted", palette.ACCENT, "line"), week_places(days), replayed)
    return chart
