// What the reader says of a column, as a likelihood for each of its states. The same text stands in
// the address: a label, a value, or a range such as "20 to 60", "20 to" or "to 60".
// Positions are those of `_data/units.py`.
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const RANGE = /^(.*?) ?\bto\b ?(.*)$/;
const DAY = 86400e6;

// With no mark between thousands, so that it can be typed as it is read.
function rounded(number, digits) {
  return String(Math.abs(number) >= 10 ** (digits - 1) ? Math.round(number) : Number(number.toPrecision(digits)));
}

function numberField(unit, size) {
  return {
    type: "text", // a field for numbers would drop the comma from 39,5 without a word
    unit,
    hint: "Write a number like 1234.5, with no comma or unit.",
    position: (text) => (NUMBER.test(text) ? size * text : NaN),
    text: (at, digits) => `${rounded(at / size, digits)} ${unit}`.trim(),
  };
}

// `stamp` makes an ISO timestamp of the field's text, and `from` and `to` cut that out of one.
function timeField(type, stamp, from, to, step) {
  return {
    type,
    unit: "",
    step,
    hint: "Give all of it.",
    position: (text) => 1000 * Date.parse(stamp(text)),
    text: (at) => new Date(at / 1000).toISOString().slice(from, to).replace("T", " "),
  };
}

const FIELDS = {
  number: numberField("", 1),
  date: timeField("date", (text) => `${text}T00:00Z`, 0, 10, DAY),
  moment: timeField("datetime-local", (text) => `${text}Z`, 0, 16),
  time: timeField("time", (text) => `1970-01-01T${text}Z`, 11, 16),
  days: numberField("days", DAY),
  minutes: numberField("minutes", 60e6),
};

// A column whose values all start alike, as latitudes do, gets more digits.
function textOf({ field, span: [low, high] }, position) {
  const shared = Math.floor(Math.log10(Math.max(-low, high) / (high - low)));
  return FIELDS[field].text(position, 4 + Math.min(Math.max(shared, 0) || 0, 11));
}

function spanOf(scale) {
  return scale.span.map((end) => textOf(scale, end)).join(" to ");
}

function inWords({ field }, text) {
  return `${FIELDS[field].type === "text" ? text : text.replace("T", " ")} ${FIELDS[field].unit}`.trim();
}

// Each of the functions below gives the evidence in `words`, and either its `likelihood` or the
// `problem` that leaves the question without an answer. A `doubt` is one that does not.
function notUnderstood({ name, scale }, text) {
  return { words: text, problem: `“${text}” is not understood for ${name}. ${scale ? FIELDS[scale.field].hint : ""}`.trim() };
}

function labelEvidence(variable, text) {
  const label = variable.labels.indexOf(text);
  if (label < 0) return notUnderstood(variable, text);
  return { words: text, likelihood: variable.places.map((place) => Number(place === label)) };
}

function valueEvidence(variable, text) {
  const { name, scale, places } = variable;
  const position = FIELDS[scale.field].position(text);
  if (!Number.isFinite(position)) return notUnderstood(variable, text);
  const state = scale.cuts.filter((cut) => cut < position).length;
  const [words, bin] = [inWords(scale, text), scale.stateLabels[state]];
  const nearest = Math.min(Math.max(position, scale.span[0]), scale.span[1]);
  const isOutside = textOf(scale, nearest) !== textOf(scale, position) && !scale.wildValues.includes(position);
  return {
    words: bin === words ? words : `${words} (read as ${bin})`,
    likelihood: places.map((_, i) => Number(i === state)),
    doubt: isOutside && `${words} is outside the range of ${name}, ${spanOf(scale)}. The answer is that for “${bin}”.`,
  };
}

// Both ends are included, and either may be left open.
function rangeEvidence(variable, from, to) {
  const { name, scale, places } = variable;
  const { position } = FIELDS[scale.field];
  const ends = [from ? position(from) : -Infinity, to ? position(to) : Infinity];
  if (ends.some(Number.isNaN)) return notUnderstood(variable, Number.isNaN(ends[0]) ? from : to);
  const words = [from && `from ${inWords(scale, from)}`, to && `up to ${inWords(scale, to)}`].join(" ").trim();
  const likelihood = places.map((_, state) => (state < scale.lows.length ? shareInRange(scale, state, ...ends) : 0));
  if (likelihood.some(Boolean)) return { words, likelihood };
  return { words, problem: `No value of ${name} that the model has seen lies in that range. Its range is ${spanOf(scale)}.` };
}

function isGap({ scale, labels }, text) {
  return scale.gapState && text === labels.at(-1);
}

function evidenceOf(variable, text) {
  if (!variable.scale || isGap(variable, text)) return labelEvidence(variable, text);
  const range = RANGE.exec(text);
  return range ? rangeEvidence(variable, range[1], range[2]) : valueEvidence(variable, text);
}
