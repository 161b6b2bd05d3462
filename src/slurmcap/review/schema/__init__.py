"""What review.json holds. docs/json.md is generated from this."""

from datetime import date, datetime
from typing import Any

from pydantic import ConfigDict, Field

from slurmcap.review.schema.base import Schema, about
from slurmcap.review.schema.measures import ClusterCauses, Measures, Pool
from slurmcap.review.schema.plan import Plan
from slurmcap.review.schema.scenarios import Scenario


class Span(Schema):
    from_at: datetime
    to_at: datetime


class Coverage(Schema):
    first_day: date
    last_day: date
    timezone: str
    covered_seconds: float
    covered_share: float
    is_complete: bool
    spans: list[Span]


class Tier(Schema):
    is_filler: bool
    target_percentile: float | None
    target_seconds: float | None


class Workload(Schema):
    pool: str | None
    needed_replicas: int | None
    needed_gpus: float | None
    cost_per_hour: float | None
    cost_per_million: float | None
    problem: str | None


class ServingPool(Schema):
    needed_gpus: float
    held_gpus: float
    extra_gpus: float


class Serving(Schema):
    workloads: dict[str, Workload]
    pools: dict[str, ServingPool]


class Check(Schema):
    check: str
    status: str = about("`passed`, `failed` or `not_checked`.")
    is_blocking: bool
    problem: str | None
    failures: int | None
    examples: list[str]
    way_out: str | None


class Quality(Schema):
    status: str = about("`passed`, `warned` or `blocked`.")
    checks: list[Check]


class SourceFile(Schema):
    file: str
    format: str
    timezone: str | None
    input_rows: int
    unreadable_rows: int


class Practice(Schema):
    practice: str
    status: str = about("`met`, `not_met` or `unknown`.")
    evidence: str


class Finding(Schema):
    headline: str
    details: list[str]
    is_concern: bool


class Memo(Schema):
    headline: str
    reasons: list[str]
    confidence: str | None
    scope: str | None = about("What the advice does not cover.")
    who_used: str | None
    notes: list[str]
    exclusions: list[str]
    small_print: list[str]


class Gap(Schema):
    kind: str
    pool: str
    overturns: list[str] = about("The conclusions that it puts in doubt.")


class MissingEvidence(Schema):
    gaps: list[Gap]


class OneResource(Measures):
    model_config = ConfigDict(extra="allow")
    # Each other section's tables, under the section's name.
    __pydantic_extra__: dict[str, dict[str, list[dict[str, Any]]]]

    causes: ClusterCauses | None
    pools: dict[str, Pool]
    missing_evidence: MissingEvidence


class Review(OneResource):
    period: str
    cluster: str
    resource: str = about("`gpu` or `cpu`: the one that the top level describes.")
    is_synthetic: bool
    slurmcap_version: str
    coverage: Coverage
    tiers: dict[str, Tier]
    resources: dict[str, OneResource] = about(
        "`gpu` and `cpu`, or the one that the site has. Each has the keys from `totals` to `pools`."
    )
    serving: Serving | None
    plan: Plan | None = about("Null with `--no-plan`.")
    scenarios: list[Scenario] = Field(
        default_factory=list, description="Those of the config after `today`, or none."
    )
    memo: Memo
    findings: dict[str, Finding] = about(
        "For each section, in the page's order. The second resource's are named like `cpu-waits`."
    )
    checklist: dict[str, Practice]
    quality: Quality
    files: list[SourceFile]
