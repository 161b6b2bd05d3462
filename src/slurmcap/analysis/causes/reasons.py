"""What sacct's Reason, the last thing that blocked a job, says about limits."""

import re
from typing import Literal

import polars as pl

Measure = Literal["gpus", "cpus", "memory_mib", "nodes", "jobs"]

_REASON = pl.col("reason").fill_null("")
# The job breaks these by itself, whatever else is running.
IS_PER_JOB = _REASON.str.contains(
    r"^(QOS|Assoc)(Max\w*Per(Job|Node)|Min)|^Partition(Time|Node)Limit"
)
IS_LIMIT = IS_PER_JOB | _REASON.str.contains(
    r"^(QOS|Assoc)(Grp|Max)|^(QOS|Association)\w+Limit|^Max\w+PerAccount"
)

# These can stop a job after it became eligible, and then its Eligible time may stand.
HOLDS = r"(?i)held|JobHold|NeverSatisfied|JobArrayTaskLimit"

_MEASURES: dict[str, Measure] = {
    "gres": "gpus",
    "cpu": "cpus",
    "mem": "memory_mib",
    "node": "nodes",
    "jobs": "jobs",
}
# Who shares the cap, the likeliest first. A partition can have a QOS of its own.
_OWNERS = {
    "peruser": (("user_name", "qos"), ("user_name", "partition_name")),
    "peraccount": (("account", "qos"), ("account", "partition_name")),
    "qosgrp": (("qos",), ("partition_name",)),
    "assocgrp": (("account",), ("user_name", "account")),
    "assocmaxjobs": (("user_name", "account"),),
}


def read_reason(reason: str) -> tuple[Measure, tuple[tuple[str, ...], ...]] | None:
    """What a cap on concurrent use counts, and the columns that may define its groups."""
    text = reason.lower()
    if re.search("minutes|runmin|wall|submit|perjob|pernode", text):
        return None
    measure = next((own for word, own in _MEASURES.items() if word in text), None)
    owners = next((own for word, own in _OWNERS.items() if word in text), None)
    return (measure, owners) if measure and owners else None
