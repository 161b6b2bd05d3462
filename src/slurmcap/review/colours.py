"""A tier or a job class has one colour throughout the page."""

from itertools import cycle

from slurmcap.review import palette
from slurmcap.review.results import Review


def tier_colours(review: Review) -> dict[str, str]:
    colours = dict(zip(review.tiers, cycle(palette.TIERS), strict=False))
    return colours | {name: palette.FILLER for name, t in review.tiers.items() if t.is_filler}


def class_colours(review: Review) -> dict[str, str]:
    reviews = [own for _, own in sorted(review.resources.items(), reverse=True)]
    names = dict.fromkeys(
        n for r in reviews for n in (*r.usage.hours_by_class, *r.runtime.by_class)
    )
    return dict(zip(names, cycle(palette.CLASSES), strict=False))
