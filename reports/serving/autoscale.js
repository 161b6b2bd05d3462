// Joins the sliders to the simulation, and the simulation to the headline, the table and the charts.

const byId = (id) => document.getElementById(id);

// A rate's slider runs from a quarter to four times the command's value, in even ratios.
const ratioSlider = (value, unit) => ({
  range: [-40, 40, 1],
  start: 0,
  value: (place) => (place === 0 ? value : Number((value * 2 ** (place / 20)).toPrecision(3))),
  words: (now) => `${threeFigures(now)}${unit}`,
});
const plainSlider = (start, least, most, step, words) => ({
  range: [Math.min(least, start), Math.max(most, start), step],
  start,
  value: (place) => place,
  words,
});

const SLIDERS = {
  rate: ratioSlider(inputs.rate, "/s"),
  service_rate: ratioSlider(1 / inputs.service_seconds, "/s"),
  target_utilization: plainSlider(inputs.scaling.target_utilization, 0.1, 1, 0.01, percent),
  target_queue: ratioSlider(inputs.scaling.target_queue, ""),
  startup_seconds: plainSlider(inputs.scaling.startup_seconds, 0, 600, 5, (s) => `${s} s`),
  replicas: plainSlider(inputs.scaling.replicas, 1, inputs.scaling.max_replicas, 1, number),
  burst: plainSlider(inputs.burst, 1, 5, 0.1, (times) => `${threeFigures(times)}×`),
};

// Only those that the reader has moved: a slider would round the command's own value to its step.
let moved = {};
let isDue = false;

function settings() {
  const starts = Object.entries(SLIDERS).map(([name, each]) => [name, each.value(each.start)]);
  const { rate, service_rate, burst, ...targets } = { ...Object.fromEntries(starts), ...moved };
  const serviceSeconds = "service_rate" in moved ? 1 / service_rate : inputs.service_seconds;
  const scaling = { ...inputs.scaling, ...targets };
  return { rate, serviceSeconds, burst, scaling };
}

function cells(run) {
  return [
    latency(run.p95_latency_seconds),
    latency(run.p99_latency_seconds),
    run.drops ? `${decimals(run.drops, 0)} (${percent(run.drop_share)})` : "0",
    decimals(run.mean_replicas, 1),
    decimals(run.peak_replicas, 0),
    dollars(run.cost_per_hour),
  ];
}

function show(runs, seconds) {
  document.querySelectorAll("#results tbody tr").forEach((row, at) => {
    cells(runs[POLICIES[at]]).forEach((text, column) => (row.cells[column + 1].textContent = text));
  });
  document.querySelectorAll("#results figure").forEach((figure, at) => {
    const title = figure.querySelector("figcaption").textContent;
    figure.querySelector("img, svg").replaceWith(stepChart(title, runs, inputs.figures[at], seconds));
  });
}

function warn(warnings) {
  const paragraph = (textContent) => Object.assign(document.createElement("p"), { textContent });
  byId("notice").hidden = !warnings.length;
  byId("notice").replaceChildren(...warnings.map(paragraph));
}

function update() {
  isDue = false;
  const now = settings();
  const requests = makeRequests(now.rate, now.serviceSeconds, now.burst);
  const count = requests.arrivals.length;
  const isMoved = Object.keys(moved).length > 0;
  const title = document.querySelector("h1");
  // The download holds the command's own figures.
  for (const link of document.querySelectorAll("#results [download]")) link.hidden = isMoved;
  byId("results").hidden = isMoved && (count === 0 || count > inputs.most_requests);
  if (byId("results").hidden) {
    title.textContent = count
      ? `That is over ${counted(inputs.most_requests, "request")}, too many to simulate`
      : "No request arrives at so low a rate";
    return;
  }
  const run = (policy) => [policy, measure(requests, policy, now.scaling)];
  const runs = (window.runs = Object.fromEntries(POLICIES.map(run)));
  title.textContent = headline(runs);
  warn([...targetTooHigh(now.scaling), ...overloads(now)]);
  byId("sent").textContent = `Each policy was sent the same ${counted(count, "request")}.`;
  byId("swings").hidden = !doesSwing(runs.queue_depth, now);
  show(runs, requests.seconds);
}

function label(name, value) {
  const words = SLIDERS[name].words(value);
  document.querySelector(`output[for=${name}]`).textContent = words;
  byId(name).setAttribute("aria-valuetext", words);
}

function reset() {
  moved = {};
  for (const input of document.querySelectorAll("#settings input")) {
    const slider = SLIDERS[input.id];
    [input.min, input.max, input.step] = slider.range;
    input.value = slider.start;
    label(input.id, slider.value(slider.start));
  }
  update();
}

byId("settings").addEventListener("input", ({ target }) => {
  moved[target.id] = SLIDERS[target.id].value(target.valueAsNumber);
  label(target.id, moved[target.id]);
  if (!isDue) requestAnimationFrame(update);
  isDue = true;
});
byId("settings").addEventListener("reset", (event) => {
  event.preventDefault();
  reset();
});
byId("settings").hidden = byId("with-sliders").hidden = false;
byId("without-sliders").hidden = true;
reset();
