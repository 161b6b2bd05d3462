"""Turns the description of a load into arrivals and service times."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from slurmcap.config import Config
from slurmcap.config.serving import Load
from slurmcap.errors import SlurmcapError
from slurmcap.queueing.tails import SHARES, Floats, gamma_quantiles
from slurmcap.units import MINUTE, counted, percent

if TYPE_CHECKING:
    import polars as pl

_FEW_REQUESTS = 1000
_MOST_BUSY_SLOTS = 1_000_000


@dataclass(frozen=True)
class LogFacts:
    """A request log as it was recorded."""

    requests: int
    span_seconds: float
    rate: float
    busiest_minute_rate: float | None
    mean_prompt_tokens: float | None
    mean_generated_tokens: float | None


@dataclass(frozen=True)
class Profile:
    """A load in a few numbers. `ca` and `cs` are the CVs of the gaps and of service time."""

    rate: float
    ca: float
    service_seconds: float
    cs: float
    concurrency: int
    prefill_seconds: float | None = None
    decode_seconds: float | None = None
    log: LogFacts | None = None

    @property
    def busy_replicas(self) -> float:
        """The offered load: how many replicas the work would fill."""
        return self.rate * self.service_seconds / self.concurrency


@dataclass(frozen=True)
class Traffic:
    profile: Profile
    service_quantiles: Floats  # at SHARES
    arrivals: Floats | None  # a log's, sped up or slowed down to the profile's rate
    services: Floats | None  # where the log gives each request's own
    warnings: list[str]


def describe(load: Load, config: Config) -> Traffic:
    traffic = _from_log(load, config) if load.requests else _from_rates(load)
    profile = traffic.profile
    if not 1e-9 <= profile.service_seconds <= 1e6 or not 1e-9 <= profile.rate <= 1e9:
        raise SlurmcapError(
            f"{profile.rate:.3g} requests a second of {profile.service_seconds:.3g} s each is "
            "beyond any real service. Check the units: rates are for each second."
        )
    if profile.rate * profile.service_seconds > _MOST_BUSY_SLOTS:
        raise SlurmcapError(
            f"This load keeps over {_MOST_BUSY_SLOTS:,} requests in service at once. Check the "
            "units, or size one region at a time."
        )
    return traffic


def _from_rates(load: Load) -> Traffic:
    assert load.rate
    mean, cs = _stated_service(load)
    profile = Profile(load.rate, 1 if load.ca is None else load.ca, mean, cs, load.concurrency)
    return Traffic(profile, gamma_quantiles(mean, cs, SHARES), None, None, [])


def _stated_service(load: Load) -> tuple[float, float]:
    """The mean and CV. A count of FLOPs is the same work every time; a mere mean is not."""
    if load.flops and load.peak_flops and load.efficiency:
        return load.flops / (load.efficiency * load.peak_flops), load.cs or 0
    mean = 1 / load.service_rate if load.service_rate else load.service_time
    assert mean is not None
    return mean, 1 if load.cs is None else load.cs


def _from_log(load: Load, config: Config) -> Traffic:
    from slurmcap.sources.reading import ReadOptions
    from slurmcap.sources.serving.requests import read_requests

    assert load.requests
    options = ReadOptions(config.timezone or "UTC", date_order=config.csv.date_order)
    log = read_requests(load.requests, options)
    arrivals = log.frame["arrival_seconds"].to_numpy()
    facts, gaps, warnings = _facts(log.frame), np.diff(arrivals), list(log.warnings)
    warnings += _warnings(gaps)
    services = prefill = decode = None
    if load.service_rate or load.service_time or load.flops:
        mean, cs = _stated_service(load)
        quantiles = gamma_quantiles(mean, cs, SHARES)
    else:
        services = _own_services(log.frame, load, warnings)
        mean, cs = float(services.mean()), float(services.std() / services.mean())
        quantiles = np.interp(SHARES, np.linspace(0, 1, len(services)), np.sort(services))
        if load.prefill_rate and facts.mean_prompt_tokens is not None:
            prefill = facts.mean_prompt_tokens / load.prefill_rate
            decode = mean - prefill
    rate, ca = load.rate or facts.rate, float(gaps.std() / gaps.mean())
    profile = Profile(rate, ca, mean, cs, load.concurrency, prefill, decode, facts)
    return Traffic(profile, quantiles, arrivals * (facts.rate / rate), services, warnings)


def _facts(frame: "pl.DataFrame") -> LogFacts:
    arrivals = frame["arrival_seconds"].to_numpy()
    span = float(arrivals[-1])

    def mean(column: str) -> float | None:
        value = frame[column].mean() if column in frame.columns else None
        return value if isinstance(value, float) else None

    return LogFacts(
        requests=frame.height,
        span_seconds=span,
        rate=(frame.height - 1) / span,
        busiest_minute_rate=busiest(arrivals, MINUTE)[1] / MINUTE if span >= MINUTE else None,
        mean_prompt_tokens=mean("prompt_tokens"),
        mean_generated_tokens=mean("generated_tokens"),
    )


def busiest(arrivals: Floats, seconds: float) -> tuple[int, int]:
    """The first request of the fullest stretch of this length, and how many it holds."""
    counts = np.searchsorted(arrivals, arrivals + seconds) - np.arange(len(arrivals))
    return int(counts.argmax()), int(counts.max())


def _warnings(gaps: Floats) -> list[str]:
    warnings = []
    if len(gaps) + 1 < _FEW_REQUESTS:
        warnings.append(f"The log has only {len(gaps) + 1} requests, so its tail is uncertain.")
    if (tied := float((gaps == 0).mean())) > 0.2:
        warnings.append(
            f"{percent(tied)} of requests have the same time as the one before. If the log's "
            "clock is coarse, arrivals look burstier than they were."
        )
    if len(gaps) >= 100 and (share := float(gaps.max() / gaps.sum())) > 0.2:
        warnings.append(
            f"One gap without requests is {percent(share)} of the log. If data is missing there, "
            "the mean rate is too low and the cost of a request too high."
        )
    return warnings


def _own_services(frame: "pl.DataFrame", load: Load, warnings: list[str]) -> Floats:
    from slurmcap.sources.serving.files import MOST_UNREADABLE

    has_tokens = {"prompt_tokens", "generated_tokens"} <= set(frame.columns)
    if load.prefill_rate and load.decode_rate and has_tokens:
        terms = [
            frame["prompt_tokens"] / load.prefill_rate,
            frame["generated_tokens"] / load.decode_rate,
        ]
    elif "service_seconds" in frame.columns and not load.prefill_rate:
        terms = [frame["service_seconds"]]
    elif has_tokens:
        raise SlurmcapError(
            f"{load.requests} counts tokens, but how fast they are served is not known.\nGive "
            "`prefill_rate` and `decode_rate`: the tokens a second that one request gets."
        )
    else:
        raise SlurmcapError(
            f"{load.requests} has no columns of prompt and generated tokens, such as "
            "ContextTokens and GeneratedTokens.\nAdd them, or give `service_rate` instead."
        )
    unknown = max(term.null_count() for term in terms)
    if unknown > MOST_UNREADABLE * frame.height or not any(term.sum() for term in terms):
        raise SlurmcapError(
            f"{load.requests}: too many requests have no size that can be read.\n"
            "Correct the log, or give `service_rate` instead."
        )
    if unknown:
        warnings.append(f"The mean size stands in for {counted(unknown, 'request')} without one.")
    return np.asarray(np.sum([term.fill_null(strategy="mean").to_numpy() for term in terms], 0))
