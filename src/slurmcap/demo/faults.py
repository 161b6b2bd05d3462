"""Draws the imaginary hardware's failures, and the drains that its admins order."""

import math
from dataclasses import dataclass

import numpy as np

from slurmcap.demo.site import BAD_HOST, EXPORTED_AT, HOST_TYPE, HOSTS, OPENED_AT
from slurmcap.units import DAY, HOUR

DAYS_BETWEEN_FAILURES = 300
DAYS_BETWEEN_BAD_HOST_FAILURES = 10
DAYS_BETWEEN_DRAINS = 400

FAILURES = ("Not responding", "Node unexpectedly rebooted", "Xid 48: double-bit ECC error")
BAD_HOST_FAILURE = "Xid 79: GPU fell off the bus"
DRAINS = ("firmware update", "replace DIMM", "link flapping")


@dataclass(frozen=True)
class Fault:
    node: int
    start_at: float
    end_at: float
    is_failure: bool
    reason: str


def draw_faults(rng: np.random.Generator) -> list[Fault]:
    faults = []
    for node, host in enumerate(HOSTS):
        is_bad = host == BAD_HOST
        failures = 1 / (DAYS_BETWEEN_BAD_HOST_FAILURES if is_bad else DAYS_BETWEEN_FAILURES)
        per_day = failures + 1 / DAYS_BETWEEN_DRAINS
        at = OPENED_AT
        while (at := at + math.ceil(rng.exponential(DAY / per_day))) < EXPORTED_AT:
            is_failure = rng.random() < failures / per_day
            # Only a node with GPUs has GPU errors.
            possible = FAILURES if HOST_TYPE[node].gpus else FAILURES[:2]
            reasons = possible if is_failure else DRAINS
            reason = BAD_HOST_FAILURE if is_bad and is_failure else str(rng.choice(reasons))
            hours = rng.lognormal(math.log(6), 1) if is_failure else rng.uniform(24, 72)
            faults.append(Fault(node, at, at + math.ceil(hours * HOUR), is_failure, reason))
            at = faults[-1].end_at
    return faults
