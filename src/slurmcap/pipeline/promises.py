"""Looks for jobs that are queued past their tier's promise, while there is time to act."""

from slurmcap.mail.alerts import Problem
from slurmcap.pipeline.site import Site
from slurmcap.pipeline.timetable import Extent
from slurmcap.warehouse.period import Selection


def check_promises(site: Site, extent: Extent) -> list[Problem]:
    """Finds the promises that are at risk, and why their jobs are stuck."""
    if not any(tier.target for tier in site.config.tiers):
        return []
    from slurmcap.analysis.why.lookup import open_lookup
    from slurmcap.review.why.stuck import promises_at_risk

    site.progress("Looking for stuck jobs")
    with open_lookup(site.db, site.config, Selection(extent.cluster)) as lookup:
        return [Problem(*each) for each in promises_at_risk(lookup).items()]
