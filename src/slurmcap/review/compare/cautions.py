"""What a reader must know before trusting a comparison, or pasting its lines."""

from slurmcap.phrases import UNIT, listed
from slurmcap.review import gaps
from slurmcap.scenarios.comparison import Comparison
from slurmcap.scenarios.lines import Change
from slurmcap.units import number

_ABOUT_LINES = {
    "needed": "The lines do nothing without {}, which is not set or not known to be.",
    "overridden": "Where the new limit holds, it overrides a tighter one: {}.",
    "inferred": "Inferred from the schedule, and not loaded: {}. Check today's value before you "
    "rely on the lines that undo this.",
    "not_loaded": "Not loaded, and taken to be at Slurm's default: {}. Check today's value "
    "before you rely on the lines that undo this.",
}


def doubts(result: Comparison) -> list[str]:
    """What the data lacks, where that could overturn the waits."""
    found = [gap for own in result.missing.values() for gap in own.overturns("buy")]
    return gaps.in_full(found)


def warnings(result: Comparison) -> list[str]:
    """These stand above every figure."""
    lines, check = [" ".join(each.split("\n")) for each in result.mistakes], result.check
    if check.has_failed:
        lines.append(
            f"The simulation failed its check: with nothing changed, its queue grew past "
            f"{number(check.allowed_queue)} jobs, where the real one never had more than "
            f"{number(check.recorded_queue)}. So it cannot say what a change would do. Loading the "
            "cluster's nodes and settings with `slurmcap collect` may mend that."
        )
    elif check.failed_resources:
        lines.append(
            f"The simulation of the {listed([UNIT[own] for own in check.failed_resources])} jobs "
            "failed its check, so no scenario says anything of their waits or promises."
        )
    if not result.has_recorded_waits:
        lines.append(
            "The data has no waits to check the simulation against, so today's are simulated too."
        )
    return lines + result.config_warnings + doubts(result)


def assumptions(result: Comparison) -> list[str]:
    period = "the whole history" if result.period == "all" else result.period
    lines = [
        f"Today is {period} as it was recorded, with the nodes and settings of that time. Each "
        "scenario runs the same jobs through a simulation of the scheduler, as if the change had "
        "been in place from the first day.",
        "A range holds the true figure about four times in five. A change is called clear only if "
        "today's wait is outside the range.",
        "People submit more when waits fall, and less when they rise. Unless a scenario sets "
        "growth, it has today's work, so new nodes may fill sooner than these figures suggest.",
    ]
    if result.changed_since:
        lines.append(
            f"Since the period ended, {listed(result.changed_since)} changed. The waits follow the "
            "period's settings, and the Slurm lines start from the latest."
        )
    if result.not_modelled:
        lines.append(f"The simulation does not follow {listed(result.not_modelled, most=8)}.")
    if not any(own.promises for own in result.today.outcomes.values()):
        lines.append(
            "No tier has a `target` in the config, so there is no promise to keep or miss."
        )
    return lines


def notes_in_words(change: Change) -> list[str]:
    return [
        text.format(listed(settings, most=8))
        for why, text in _ABOUT_LINES.items()
        if (settings := [note.setting for note in change.notes if note.why == why])
    ]


def about_lines(result: Comparison, change: Change) -> list[str]:
    lines = notes_in_words(change)
    if result.is_anonymized and change.apply:
        lines.append(
            "These lines have aliases for names. Compare without them to get the real ones."
        )
    return lines
