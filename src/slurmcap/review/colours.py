"""A tier or a job class has one colour throughout the page."""

from itertools import chain, cycle

from slurmcap.review import palette
from slurmcap.review.results import Review


def tier_colours(review: Review) -> dict[str, str]:
    tiers = {name: tier for own in _gpus_first(review) for name, tier in own.tiers.items()}
    colours = dict(zip(tiers, cycle(palette.TIERS), strict=False))
    return colours | {name: palette.FILLER for name, tier in tiers.items() if tier.is_filler}


def class_colours(review: Review) -> dict[str, str]:
    classes = [[*own.usage.hours_by_class, *own.runtime.by_class] for own in _gpus_first(review)]
    return dict(zip(dict.fromkeys(chain(*classes)), cycle(palette.CLASSES), strict=False))


def _gpus_first(review: Review) -> list[Review]:
    return sorted(review.resources.values(), key=lambda own: own.resource != "gpu")
