// Figures in words, as slurmcap/units.py writes them, and a step chart in SVG.

// As Python rounds: from the float's exact value, and a true half to the even digit.
const rounded = (value, options) =>
  new Intl.NumberFormat("en-US", { roundingMode: "halfEven", ...options }).format(value.toFixed(80));
const decimals = (value, digits) =>
  rounded(value, { minimumFractionDigits: digits, maximumFractionDigits: digits });
const threeFigures = (value) => rounded(value, { maximumSignificantDigits: 3 });

function number(value) {
  const isWhole = value >= 100 || Math.abs(value - Math.round(value)) <= 1e-9 * value;
  return decimals(value, isWhole ? 0 : value >= 10 ? 1 : 2);
}

const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

function perSecond(rate) {
  const amount = rate >= 0.1 ? number(rate) : rounded(rate, { maximumSignificantDigits: 2 });
  return `${amount} ${rate === 1 ? "request" : "requests"} a second`;
}

function latency(seconds) {
  if (seconds === null) return "–";
  if (seconds >= 99.95) return `${decimals(seconds, 0)} s`;
  return seconds >= 0.9995 ? `${threeFigures(seconds)} s` : `${threeFigures(seconds * 1000)} ms`;
}

function percent(share) {
  if (share > 0 && share < 0.0005) return "under 0.1%";
  if (share >= 0.9995 && share < 1) return "over 99.9%";
  const isFine = (share > 0 && share < 0.0995) || (share > 0.99 && share < 1);
  return `${decimals(share * 100, isFine ? 1 : 0)}%`;
}

function dollars(amount) {
  return amount === null ? "–" : `$${decimals(amount, amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

function ticks(most) {
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => most / each <= 6);
  return Array.from({ length: Math.floor(most / step + 1e-9) + 1 }, (_, count) => count * step);
}

function svg(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

function stepChart(title, runs, figure, seconds) {
  const [left, right, top, bottom] = [58, 424, 10, 204];
  const values = Object.values(runs).flatMap((run) => run.over_time.map((each) => each[figure]));
  const isTime = figure.endsWith("seconds");
  const most = Math.max(...values, isTime ? 1e-6 : 1) * 1.05;
  const x = (at) => left + ((right - left) * at) / seconds;
  const y = (value) => bottom - ((bottom - top) * value) / most;
  const label = (value) => (value && isTime ? latency(value) : threeFigures(value));
  const text = (at, words, anchor) => svg("text", { ...at, "text-anchor": anchor }, words);

  function steps(moments) {
    const pieces = moments.map((moment, at) => {
      if (moment[figure] === null) return "";
      const isJoined = at > 0 && moments[at - 1][figure] !== null;
      const end = x(moments[at + 1]?.start_seconds ?? seconds);
      return `${isJoined ? "L" : "M"}${x(moment.start_seconds)} ${y(moment[figure])}H${end}`;
    });
    return pieces.join("");
  }

  return svg(
    "svg",
    { viewBox: "0 0 432 250", role: "img", "aria-label": `${title}, under each policy` },
    ...ticks(most).flatMap((value) => [
      svg("path", { d: `M${left} ${y(value)}H${right}`, stroke: "var(--rule)" }),
      text({ x: left - 6, y: y(value) + 4 }, label(value), "end"),
    ]),
    ...ticks(seconds / 60).map((at) => text({ x: x(at * 60), y: 222 }, threeFigures(at), "middle")),
    text({ x: (left + right) / 2, y: 242 }, "Minutes", "middle"),
    ...Object.entries(runs).map(([policy, run], at) =>
      svg("path", {
        d: steps(run.over_time),
        fill: "none",
        stroke: inputs.colours[policy],
        // The first line is the widest, so that it still shows where another runs along it.
        "stroke-width": at ? 1.4 : 3,
        "stroke-opacity": 0.85,
      }),
    ),
  );
}
