// The values within the states of a column of numbers or times, as `_data/scales.py` has them.

// `shares` are those of the states that hold values, and sum to 1.
function meanOf({ means }, shares) {
  return shares.reduce((sum, share, state) => sum + share * means[state], 0);
}

// The share of a state that lies below a position. Its knots are evenly spaced quantiles.
function levelOf(knots, position) {
  const below = knots.findLastIndex((knot) => knot <= position);
  if (below < 0 || below === knots.length - 1) return below < 0 ? 0 : 1;
  return (below + (position - knots[below]) / (knots[below + 1] - knots[below])) / (knots.length - 1);
}

function shareInRange({ lows, highs, steps, knots, decimals }, state, from, to) {
  const [low, high, step] = [lows[state], highs[state], steps[state]];
  let [first, last] = [Math.max(from, low), Math.min(to, high)];
  if (step && first <= last) {
    first = Number((low + Math.ceil((first - low) / step - 1e-6) * step).toFixed(decimals));
    last = Number((low + Math.floor((last - low) / step + 1e-6) * step).toFixed(decimals));
  }
  if (first > last) return 0;
  const below = first > low ? levelOf(knots[state], first - step / 2) : 0;
  return (last < high ? levelOf(knots[state], last + step / 2) : 1) - below;
}

// The least value that has this share of the distribution at or below it.
function quantileOf(scale, shares, level) {
  let state = 0;
  while (state < shares.length - 1 && shares[state] < level) level -= shares[state++];
  let [low, high] = [scale.lows[state], scale.highs[state]];
  const reaches = (position) => shares[state] * shareInRange(scale, state, -Infinity, position) >= level;
  if (reaches(low)) return low;
  for (let halving = 0; halving < 40; halving++) {
    const middle = low / 2 + high / 2;
    if (reaches(middle)) high = middle;
    else low = middle;
  }
  return scale.decimals === null ? high : Number(high.toFixed(scale.decimals));
}
