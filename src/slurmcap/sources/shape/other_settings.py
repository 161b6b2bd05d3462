"""Keeps the settings that the replay does not model, so that the review can name them."""

import polars as pl

from slurmcap.cluster.settings.not_modelled import HARMLESS_AT
from slurmcap.cluster.settings.rows import Place
from slurmcap.sources.shape.listing import Listing


def other_settings(listing: Listing, place: Place) -> pl.Expr:
    """A list of `Name=value`."""
    entries = (f"{name}=" + listing.text(name.lower()) for name in HARMLESS_AT[place])
    return pl.concat_list(entries).list.drop_nulls()
