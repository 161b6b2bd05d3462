"""Keeps the settings that have no column: limits on one job, and what the replay does not model."""

import polars as pl

from slurmcap.cluster.settings.fields import COLUMN_OF_TRES
from slurmcap.cluster.settings.not_modelled import HARMLESS_AT
from slurmcap.cluster.settings.rows import Place
from slurmcap.sources.shape.listing import Listing

_TRES_LISTS = {
    "GrpTRES": "grptres",
    "GrpTRESRunMins": "grptresrunmins",
    "MaxTRESPerUser": "maxtrespu",
    "MaxTRESPerAccount": "maxtrespa",
}
_ON_ONE_JOB = ("MaxWall", "MaxNodes", "MaxTRES", "MaxTRESPerNode", "MaxTRESMins", "MinTRES")


def other_settings(listing: Listing, place: Place) -> pl.Expr:
    """A list of `Name=value`, and of `Name=tres=value` for caps on licenses and the like."""
    names = (*_ON_ONE_JOB, *HARMLESS_AT[place])
    entries = [f"{name}=" + listing.text(name.lower()) for name in names]
    entries.append(pl.when(listing.text("share") == "parent").then(pl.lit("Share=parent")))
    is_other = ~pl.element().str.extract("^([^:=]*)").is_in(list(COLUMN_OF_TRES))
    entries += [
        listing.names(key).list.eval(f"{name}=" + pl.element().filter(is_other))
        for name, key in _TRES_LISTS.items()
        if listing.has(key)
    ]
    return pl.concat_list(entries).list.drop_nulls()
