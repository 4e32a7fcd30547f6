// The values within the states of a column of numbers or times, as `_data/scales.py` has them.

// `shares` are those of the states that hold values, and sum to 1.
function meanOf({ means }, shares) {
  return shares.reduce((sum, share, state) => sum + share * means[state], 0);
}

// Without the states of wild values such as -999, unless a common one is nearly sure.
function ordinary({ isOrdinary, commonWild }, shares) {
  const total = shares.reduce((a, b) => a + b);
  const sure = commonWild.findIndex((is, state) => is && shares[state] > 0.9 * total);
  const kept = shares.map((share, state) => share * (sure < 0 ? isOrdinary[state] : state === sure));
  return kept.some(Boolean) ? kept : shares;
}

// The part of a piece whose values lie below a position, or if `inclusive` at it.
function partBelow({ pieces, lows, highs, decimals }, piece, position, inclusive) {
  const isBelow = (value) => value < position || (inclusive && value === position);
  const [state, origin, step] = [pieces.states[piece], pieces.origins[piece], pieces.steps[piece]];
  const [start, end] = [pieces.starts[piece], pieces.ends[piece]];
  if (isBelow(highs[state]) || !isBelow(lows[state])) return Number(isBelow(highs[state]));
  const nearest = Math.round((position - origin) / step);
  const value = nearest ? Number((origin + nearest * step).toFixed(decimals)) : origin;
  const limit = step ? nearest + isBelow(value) - 0.5 : position;
  if (start === end) return Number(step ? start < limit : isBelow(start));
  return Math.min(Math.max((limit - start) / (end - start), 0), 1);
}

function shareInRange(scale, state, from, to) {
  const { states, shares } = scale.pieces;
  let inside = 0;
  for (let piece = states.indexOf(state); states[piece] === state; piece++) {
    inside += shares[piece] * Math.max(partBelow(scale, piece, to, true) - partBelow(scale, piece, from, false), 0);
  }
  return inside;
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
