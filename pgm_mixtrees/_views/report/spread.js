// How a number is spread: its average, the range that holds 90%, and a small histogram.
const MOST_BARS = 24;
const TAIL = 0.005; // of the base distribution, which joins the bar at each end

// The posterior given that there is a value. Null if there can be none.
function valueShares({ scale, node }, posterior) {
  const shares = ordinary(scale, posterior.nodes[node].slice(0, scale.lows.length));
  const total = shares.reduce((a, b) => a + b);
  return total ? shares.map((share) => share / total) : null;
}

function spreadInWords(variable, posterior, baseRates) {
  const { scale } = variable;
  const text = (position) => textOf(scale, position);
  const [now, base] = [posterior, baseRates].map((one) => valueShares(variable, one));
  if (!now) return "no value";
  const [low, high] = [0.05, 0.95].map((level) => text(quantileOf(scale, now, level)));
  const bulk = low === high ? `at least 90% are ${low}` : `90% from ${low} to ${high}`;
  return `${text(meanOf(scale, now))} on average (base ${text(meanOf(scale, base))}); ${bulk}`;
}

// Bars of equal width over the bulk of the base distribution, and the part of each state in each.
function barsOf(scale, base) {
  const [low, high] = [TAIL, 1 - TAIL].map((level) => quantileOf(scale, base, level));
  // Each bar holds as many whole steps as the next, or the picture would have teeth.
  const step = FIELDS[scale.field].step ?? scale.step;
  const least = (high - low + step) / MOST_BARS;
  const width = step ? step * Math.ceil(least / step) : least;
  const count = width ? Math.min(MOST_BARS, Math.ceil((high - low + step / 2) / width)) : 1;
  const edges = Array.from({ length: count - 1 }, (_, bar) => low - step / 2 + (bar + 1) * width);
  const parts = scale.lows.map((_, state) => {
    const below = [0, ...edges.map((edge) => shareInRange(scale, state, -Infinity, edge)), 1];
    return below.slice(1).map((share, bar) => share - below[bar]);
  });
  const heights = (shares) => parts[0].map((_, bar) => parts.reduce((sum, part, state) => sum + shares[state] * part[bar], 0));
  return { low, high, count, heights };
}

// Returns what shows a posterior in the new figure.
function addSpread(parent, variable, baseRates) {
  const base = valueShares(variable, baseRates);
  if (!base) return () => {};
  const bars = barsOf(variable.scale, base);
  const baseHeights = bars.heights(base);
  const figure = add(parent, "figure", { className: "spread" });
  const caption = add(figure, "figcaption");
  figure.append(document.getElementById("histogram").content.cloneNode(true));
  const [svg, nowPath, basePath] = figure.querySelectorAll("svg, path");
  svg.setAttribute("viewBox", `0 -100 ${bars.count} 100`);
  const ends = add(figure, "div", { className: "ends note" });
  for (const end of [bars.low, bars.high]) add(ends, "span", { textContent: textOf(variable.scale, end) });
  return (posterior) => {
    caption.textContent = spreadInWords(variable, posterior, baseRates).replace("; ", ";\n");
    const heights = bars.heights(valueShares(variable, posterior) ?? base.map(() => 0));
    const top = Math.max(...heights, ...baseHeights);
    const y = (height) => ((-100 * height) / top).toFixed(1);
    nowPath.setAttribute("d", heights.map((height, bar) => `M${bar + 0.06} 0V${y(height)}h.88V0z`).join(""));
    basePath.setAttribute("d", `M0 0${baseHeights.map((height) => `V${y(height)}h1`).join("")}V0`);
  };
}
