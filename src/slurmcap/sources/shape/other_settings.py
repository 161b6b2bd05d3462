"""Keeps the settings that have no column: MaxWall, and those that the replay does not model."""

import polars as pl

from slurmcap.cluster.settings.not_modelled import HARMLESS_AT
from slurmcap.cluster.settings.rows import Place
from slurmcap.sources.shape.listing import Listing


def other_settings(listing: Listing, place: Place) -> pl.Expr:
    """A list of `Name=value`."""
    names = ("MaxWall", *HARMLESS_AT[place])
    entries = (f"{name}=" + listing.text(name.lower()) for name in names)
    return pl.concat_list(entries).list.drop_nulls()
