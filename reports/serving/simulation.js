// The model of slurmcap/serving/{stream,simulation,autoscale}.py, step for step.
// Change the two together: a test holds one against the other in a browser.
"use strict";

const inputs = JSON.parse(document.getElementById("inputs").textContent);
const POLICIES = ["utilization", "queue_depth", "fixed"];

function unpack(text) {
  if (text === null) return null;
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return Float64Array.from(new Float32Array(bytes.buffer));
}

const stream = {
  ...inputs.stream,
  gaps: unpack(inputs.stream.gaps),
  services: unpack(inputs.stream.services),
  service_steps: unpack(inputs.stream.service_steps),
};

function uniforms(seed) {
  let counter = seed | 0;
  return () => {
    let state = (counter = (counter + 0x6d2b79f5) | 0);
    state = Math.imul(state ^ (state >>> 15), state | 1);
    state ^= state + Math.imul(state ^ (state >>> 7), state | 61);
    return (((state ^ (state >>> 14)) >>> 0) + 0.5) / 2 ** 32;
  };
}

function poisson(rate, seconds, burst) {
  const [start, end] = inputs.burst_shares.map((share) => share * seconds);
  const extra = (burst - 1) * (end - start);
  const draw = uniforms(stream.seed);
  const times = [];
  for (let sum = 0; times.length <= inputs.most_requests; ) {
    sum -= Math.log(draw());
    const clock = sum / rate;
    const within = clock < end + extra ? start + (clock - start) / burst : clock - extra;
    const time = clock < start ? clock : within;
    if (time >= seconds) break;
    times.push(time);
  }
  return Float64Array.from(times);
}

function makeRequests(rate, serviceSeconds, burst) {
  let sum = 0;
  const arrivals = stream.gaps
    ? stream.gaps.map((gap) => (sum += gap) / rate)
    : poisson(rate, stream.duration_seconds, burst);
  const draw = uniforms(stream.seed + 2 ** 31);
  const steps = stream.service_steps;
  const drawn = () => (steps ? steps[Math.floor(draw() * steps.length)] : -Math.log(draw()));
  const services = (stream.services ?? arrivals.map(drawn)).map((each) => each * serviceSeconds);
  return { arrivals, services, seconds: stream.duration_seconds ?? arrivals.at(-1) };
}

function heapPush(heap, value) {
  let at = heap.length;
  for (; at > 0 && heap[(at - 1) >> 1] > value; at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1];
  heap[at] = value;
}

function heapPop(heap) {
  const value = heap.pop();
  if (!heap.length) return;
  let at = 0;
  for (let child = 1; child < heap.length; at = child, child = 2 * at + 1) {
    if (child + 1 < heap.length && heap[child + 1] < heap[child]) child += 1;
    if (heap[child] >= value) break;
    heap[at] = heap[child];
  }
  heap[at] = value;
}

const withinLimits = (scaling, replicas) =>
  Math.max(scaling.min_replicas, Math.min(scaling.max_replicas, replicas));

function recommend(policy, scaling, ready, period) {
  let needed, ratio;
  if (policy === "queue_depth") {
    needed = period.queued / period.seconds / scaling.target_queue;
    ratio = needed / period.replicas;
  } else {
    ratio = period.busy / period.ready / scaling.target_utilization;
    needed = ready * ratio;
    if (ratio > 1) ratio = Math.max(1, needed / period.replicas);
  }
  const isNear = Math.abs(ratio - 1) <= scaling.tolerance + 1e-9;
  return isNear ? period.replicas : Math.ceil(needed - 1e-9);
}

function autoscaler(policy, scaling, replicas) {
  const recommended = [[0, replicas]];
  return (now, ready, period) => {
    const current = period.replicas;
    if (policy === "fixed") return current;
    const wanted = recommend(policy, scaling, ready, period);
    while (recommended.length && recommended[0][0] <= now - scaling.cooldown_seconds) {
      recommended.shift();
    }
    recommended.push([now, wanted]);
    const most = Math.max(2 * current, inputs.step_replicas);
    const recent = recommended.reduce((highest, [, count]) => Math.max(highest, count), 0);
    return withinLimits(scaling, Math.min(recent, most));
  };
}

function simulate({ arrivals, services, seconds }, policy, scaling) {
  const waits = new Float64Array(arrivals.length).fill(NaN);
  const queue = new Int32Array(arrivals.length);
  const periods = [], starting = [], running = [];
  let ready = policy === "fixed" ? scaling.replicas : withinLimits(scaling, scaling.replicas);
  let now = 0, next = 0, head = 0, tail = 0;

  function runUntil(end) {
    const began = now;
    const period = { replicas: ready + starting.length, ready: 0, busy: 0, queued: 0 };
    let draining = 0;
    for (;;) {
      const slots = ready * scaling.concurrency;
      while (head < tail && running.length < slots) {
        const request = queue[head++];
        waits[request] = now - arrivals[request];
        heapPush(running, now + services[request]);
      }
      const arrival = next < arrivals.length ? arrivals[next] : Infinity;
      const finish = running.length ? running[0] : Infinity;
      const readied = starting.length ? starting[0] : Infinity;
      const then = Math.min(arrival, finish, readied, end);
      period.ready += slots * (then - now);
      period.queued += (tail - head) * (then - now);
      period.busy += Math.min(running.length, slots) * (then - now);
      draining += Math.max(running.length - slots, 0) * (then - now);
      now = then;
      if (finish === now) {
        heapPop(running);
      } else if (readied === now) {
        starting.shift();
        ready += 1;
      } else if (arrival === now) {
        if (running.length < slots || tail - head < scaling.queue_limit) queue[tail++] = next;
        next += 1;
      } else break;
    }
    period.seconds = now - began;
    period.paid = period.replicas * period.seconds + draining / scaling.concurrency;
    return period;
  }

  function resize(replicas) {
    while (ready + starting.length < replicas) starting.push(now + scaling.startup_seconds);
    while (starting.length && ready + starting.length > replicas) starting.pop();
    ready = Math.min(ready, replicas);
  }

  const decide = autoscaler(policy, scaling, ready);
  for (let sync = 1; sync <= Math.ceil(seconds / inputs.sync_seconds); sync++) {
    periods.push(runUntil(Math.min(sync * inputs.sync_seconds, seconds)));
    if (now < seconds) resize(decide(now, ready, periods.at(-1)));
  }
  runUntil(Math.max(seconds, ...starting));
  while (head < tail) runUntil(running[0]);
  return { waits, periods };
}

const total = (items, of) => items.reduce((sum, item) => sum + of(item), 0);
const servedInOrder = (latencies) => latencies.filter((each) => !Number.isNaN(each)).sort();

function percentile(sorted, percent) {
  if (!sorted.length) return null;
  const place = ((sorted.length - 1) * percent) / 100;
  const below = sorted[Math.floor(place)];
  return below + (sorted[Math.ceil(place)] - below) * (place % 1);
}

function overTime(periods, arrivals, latencies) {
  const step = Math.ceil(periods.length / inputs.most_moments);
  const moments = [];
  for (let first = 0, from = 0, to = 0; first < periods.length; first += step, from = to) {
    const end = first + step < periods.length ? (first + step) * inputs.sync_seconds : Infinity;
    while (to < arrivals.length && arrivals[to] < end) to += 1;
    const own = periods.slice(first, first + step);
    const seconds = total(own, (period) => period.seconds);
    const served = servedInOrder(latencies.subarray(from, to));
    moments.push({
      start_seconds: first * inputs.sync_seconds,
      replicas: total(own, (period) => period.replicas * period.seconds) / seconds,
      queue_length: total(own, (period) => period.queued) / seconds,
      p95_latency_seconds: percentile(served, 95),
      drops: to - from - served.length,
    });
  }
  return moments;
}

function measure(requests, policy, scaling) {
  const { waits, periods } = simulate(requests, policy, scaling);
  const latencies = waits.map((wait, request) => wait + requests.services[request]);
  const served = servedInOrder(latencies);
  const replicas = total(periods, (p) => p.paid) / total(periods, (p) => p.seconds);
  return {
    drops: waits.length - served.length,
    drop_share: (waits.length - served.length) / waits.length,
    p95_latency_seconds: percentile(served, 95),
    p99_latency_seconds: percentile(served, 99),
    mean_replicas: replicas,
    peak_replicas: periods.reduce((most, period) => Math.max(most, period.replicas), 0),
    cost_per_hour: inputs.price === null ? null : replicas * inputs.price,
    over_time: overTime(periods, requests.arrivals, latencies),
  };
}
