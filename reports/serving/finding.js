// The headline of slurmcap/review/serving/autoscale.py and the warnings of
// slurmcap/serving/autoscale.py. Change them together: a test holds one against the other.

function headline(runs) {
  // A policy that drops requests looks fast on those that are left, so drops rank first.
  const rank = (a, b) => a.drops - b.drops || a.p99_latency_seconds - b.p99_latency_seconds;
  const [best] = [...POLICIES].sort(
    (a, b) => rank(runs[a], runs[b]) || runs[a].mean_replicas - runs[b].mean_replicas,
  );
  const [run, name] = [runs[best], inputs.names[best]];
  const [p99, share] = [latency(run.p99_latency_seconds), percent(run.drop_share)];
  const fleet = `on ${decimals(run.mean_replicas, 1)} replicas on average`;
  if (POLICIES.every((each) => rank(runs[each], run) === 0)) {
    const drops = run.drops ? `${share} of requests` : "nothing";
    return `Every policy drops ${drops} and has a p99 latency of ${p99}, ${fleet}`;
  }
  return run.drops
    ? `Every policy drops requests: ${name.toLowerCase()} the fewest, ${share}, ${fleet}`
    : `${name} has the lowest p99 latency without drops, ${p99}, ${fleet}`;
}

function targetTooHigh({ target_utilization: target, tolerance }) {
  const margin = 1 + tolerance;
  if (target * margin < 1 - 1e-9) return [];
  const highest = (Math.ceil(100 / margin - 1e-6) - 1) / 100;
  return [
    `At a target of ${percent(target)}, scaling on utilization never adds a replica. It waits ` +
      `for utilization above ${percent(target * margin)} (the target and its tolerance), and no ` +
      `replica is more than 100% busy. Aim at ${percent(highest)} or less.`,
  ];
}

function overloads({ rate, serviceSeconds, burst, scaling }) {
  const when = burst > 1 ? " in the burst" : "";
  const [peak, each] = [rate * burst, scaling.concurrency / serviceSeconds];
  const fleets = { "the largest fleet": scaling.max_replicas, "the fixed fleet": scaling.replicas };
  return Object.entries(fleets)
    .filter(([, replicas]) => peak >= replicas * each * (1 - 1e-12))
    .map(
      ([name, replicas]) =>
        `Overloaded${when}: ${name}, ${counted(replicas, "replica")}, serves at most ` +
        `${perSecond(replicas * each)}, against ${perSecond(peak)}. The queue fills, and the ` +
        "rest are dropped.",
    );
}

function doesSwing(run, { rate, serviceSeconds, scaling }) {
  const busy = (rate * serviceSeconds) / scaling.concurrency;
  const fleet = run.over_time.map((moment) => moment.replicas);
  return fleet.some((now, at) => at > 0 && now <= fleet[at - 1] / 2 && now < busy);
}
