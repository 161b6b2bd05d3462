"""Synthetic clusters with one known ailment, scheduled by a queue that is not slurmcap's."""

import heapq
import json
import zlib
from collections import Counter
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
from histories import DAY, HOUR, job, run_cli, write_export

from slurmcap.quality.results import Quality

TARGET = '[[tiers]]\nname = "all"\nqos = "normal"\ntarget = "p95=2h"\n'
PROMISED = TARGET + "[cost]\ngpu_hour = 2.75\n"
# On so few rows, a second thread only adds to the time.
ONE_THREAD = "[machine]\nthreads = 1\n"


@dataclass
class Ask:
    at: int
    run: int
    user: str
    qos: str = "normal"
    gpu_type: str = "h100"
    start: int | None = None


def stream(load, hours=2, days=89, users=12, seed=0, **given):
    """One-GPU jobs that arrive at random, and keep `load` GPUs busy on average."""
    random = np.random.default_rng(seed)
    count = round(load * days * 24 / hours)
    moments = np.sort(random.integers(0, days * DAY, count)).tolist()
    runs = (random.gamma(4, hours * HOUR / 4, count) + 1).astype(int).tolist()
    names = [f"user{number}" for number in random.integers(users, size=count)]
    return [Ask(*own, **given) for own in zip(moments, runs, names, strict=True)]


def schedule(asks, gpus, cap=None):
    """First come, first served, passing over the jobs of a user who holds `cap` GPUs."""
    coming = sorted(asks, key=lambda ask: -ask.at)
    queue, ends, held = [], [], Counter()
    while coming or queue:
        if ends and (not coming or ends[0][0] <= coming[-1].at):
            now, user = heapq.heappop(ends)
            held[user] -= 1
        else:
            queue.append(coming.pop())
            now = queue[-1].at
        for ask in list(queue):
            if len(ends) == gpus:
                break
            if held[ask.user] != cap:
                queue.remove(ask)
                ask.start = now
                held[ask.user] += 1
                heapq.heappush(ends, (now + ask.run, ask.user))
    return asks


def in_turns(users, jobs_each, gpus, hours=8, days=89, seed=0):
    """Each user keeps so many jobs queued or running, and submits one as soon as another ends."""
    random = np.random.default_rng(seed)
    asks, free_at = [], [0] * gpus
    coming = [(n, f"user{n % users}") for n in range(users * jobs_each)]
    while coming[0][0] < days * DAY:
        at, user = heapq.heappop(coming)
        start, run = max(at, heapq.heappop(free_at)), int(random.gamma(4, hours * HOUR / 4)) + 1
        asks.append(Ask(at, run, user, start=start))
        heapq.heappush(free_at, start + run)
        heapq.heappush(coming, (start + run, user))
    return asks


def p95(asks):
    return np.percentile([ask.start - ask.at for ask in asks], 95)


def export(folder, asks):
    lines = [
        job(
            number,
            ask.at,
            ask.start - ask.at,
            ask.run,
            user=ask.user,
            qos=ask.qos,
            gpu_type=ask.gpu_type,
            limit_minutes=2 * ask.run // 60 + 1,
        ).replace(f"|{ask.gpu_type}-1|", "||")
        for number, ask in enumerate(sorted(asks, key=lambda ask: ask.at), start=1)
    ]
    return write_export(folder / "jobs.psv", lines)


def site(folder, asks, capacity, config=PROMISED):
    """Loads the jobs, and gives the options that name this site."""
    pools = (f'[[capacity]]\npool = "{name}"\ngpus = {gpus}' for name, gpus in capacity.items())
    folder.mkdir(exist_ok=True)
    (folder / "site.toml").write_text("\n".join(['timezone = "UTC"', config, *pools, ONE_THREAD]))
    options = ["--db", folder / "db", "--config", folder / "site.toml"]
    run_cli("ingest", export(folder, asks), *options)
    return options


def plan(*options):
    """Without the checks of the data, which are slow and have tests of their own."""
    with patch("slurmcap.pipeline.reviewing.validate", return_value=Quality("passed", [])):
        return json.loads(run_cli("plan", "--json", *options).stdout)


def with_config(options, text, replacing=""):
    """The same database, under a config that has `text` in the place of `replacing`, or as well."""
    today = options[-1].read_text()
    changed = today.replace(replacing, text) if replacing else today + text
    assert changed != today
    path = options[-1].with_name(f"{zlib.crc32(changed.encode())}.toml")
    path.write_text(changed)
    return [*options[:-1], path]
