// "Ask it": the reader's question, its place in the address, and the answer.
const CARDS_AT_ONCE = 80;
const CLASSES_IN_SUMMARY = 3;

const model = JSON.parse(document.getElementById("model").textContent);
const groups = model.groups.length ? [{ node: "component", name: "Group", labels: model.groups, places: [...model.groups.keys()] }] : [];
const variables = [...groups, ...model.variables];
const target = model.hasTarget ? model.variables[0] : null;
const search = document.getElementById("search");
const known = new Map(); // a variable → what `evidenceOf` gives, and its text
const cards = new Map(); // a variable → its card, once that has been shown
let mixture, baseRates, answer;
let cardLimit = CARDS_AT_ONCE;
let typingIn = null; // the field of the last edit

// Its name in the address. Only a name that an earlier variable has too gets a number.
const byKey = new Map();
variables.forEach((variable, i) => {
  variable.key = byKey.has(variable.name) ? `${variable.name} ${i}` : variable.name;
  byKey.set(variable.key, variable);
});

function setKnown(variable, text) {
  if (text === null) known.delete(variable);
  else known.set(variable, { text, ...evidenceOf(variable, text) });
}

// Back undoes one edit, or all that was typed in one field.
function writeAddress(field) {
  const hash = `#${new URLSearchParams([...known].map(([{ key }, { text }]) => [key, text]))}`;
  if (hash === (location.hash || "#")) return;
  history[field && field === typingIn ? "replaceState" : "pushState"](null, "", hash);
  typingIn = field;
}

function readAddress() {
  known.clear();
  typingIn = null;
  for (const [key, text] of new URLSearchParams(model.answers ? location.hash.slice(1) : "")) {
    if (byKey.has(key)) setKnown(byKey.get(key), text);
    else if (text) known.set({ key, name: key }, { text, words: text, problem: `The model has no column “${key}”.` });
  }
  for (const [variable, card] of cards) card.setControls?.(known.get(variable)?.text ?? null);
  ask();
}

function edit(variable, text, field) {
  setKnown(variable, text);
  ask();
  writeAddress(field);
}

function forget(forgotten) {
  for (const variable of forgotten) {
    cards.get(variable)?.setControls?.(null);
    known.delete(variable);
  }
  ask();
  writeAddress();
}

function ask() {
  const likelihoods = new Map([...known].map(([{ node }, { likelihood }]) => [node, likelihood]));
  if (firstOf("problem")) answer = null;
  else answer = known.size ? mixture.posterior(likelihoods) : baseRates;
  showAnswer();
}

function firstOf(kind) {
  return [...known.values()].find((evidence) => evidence[kind])?.[kind];
}

function outcome() {
  if (!answer) return firstOf("problem") ?? "The model gives this no chance at all. Take something back.";
  if (!target || known.has(target)) return known.size ? "" : "Nothing is known yet.";
  if (target.scale) return `${target.name}: ${spreadInWords(target, answer, baseRates)}`;
  const [now, base] = [answer, baseRates].map((posterior) => sharesOf(target, posterior));
  const words = (i) => `${target.labels[i]}: ${percent(now[i])} (base rate ${percent(base[i])})`;
  const shown = likeliest(now, CLASSES_IN_SUMMARY).sort((a, b) => a - b);
  return `${target.name} is ${shown.map(words).join(" · ")}`;
}

// How many rows stand behind the answer: a mark if they are few or none, and a sentence.
function support() {
  if (firstOf("doubt")) return ["No rows", firstOf("doubt")];
  if (model.classOnly) {
    const open = variables.filter((one) => one !== target && !one.idle && !known.has(one)).length;
    if (!open || !known.size) return ["", "This model was tuned to predict, and cannot tell how many rows are like this."];
    return ["Part of a row", `This model was tuned for whole rows. With ${open} left open, it may be far from the counts.`];
  }
  if (!model.rows) return ["", known.size ? `About ${percent(answer.probability)} of the rows are like this.` : ""];
  const [rows, all] = [model.rows * answer.probability, Math.round(model.rows).toLocaleString("en")];
  if (!known.size) return ["", `All ${all} rows stand behind the answers.`];
  if (rows < model.noRows) return ["No rows", `Probably none of the ${all} is like this. The answer is the model's guess.`];
  if (rows < model.fewRows) return ["Few rows", `Under 10 of the ${all}, perhaps none, are like this. The answer is rough.`];
  const about = Math.min(Number(rows.toPrecision(rows < 100 ? 2 : 3)), model.rows);
  return ["", `About ${Math.round(about).toLocaleString("en")} of the ${all} rows are like this.`];
}

function showAnswer() {
  for (const [variable, card] of cards) if (card.element.isConnected) card.show(known.get(variable), answer);
  const chips = document.getElementById("known");
  chips.replaceChildren();
  for (const [variable, { words }] of [...known].reverse()) { // the newest stays in view
    const text = `${variable.name} is ${words}`;
    add(chips, "button", { textContent: `${text} ×`, ariaLabel: `Forget that ${text}` }).onclick = () => {
      forget([variable]);
      document.getElementById("forget").focus({ preventScroll: true });
    };
  }
  document.getElementById("outcome").textContent = outcome();
  const [mark, sentence] = answer ? support() : ["", ""];
  const line = document.getElementById("support");
  line.replaceChildren();
  if (mark) add(line, "strong", { className: `tag ${mark === "No rows" ? "unsure" : "likely"}`, textContent: mark });
  line.append(sentence);
}

function cardOf(variable) {
  if (!cards.has(variable)) {
    const onEdit = model.answers && ((text, field) => edit(variable, text, field));
    const card = new Card(variable, onEdit, (!model.classOnly || variable === target) && baseRates);
    card.setControls?.(known.get(variable)?.text ?? null);
    cards.set(variable, card);
  }
  return cards.get(variable);
}

function listCards() {
  const wanted = search.value.trim().toLowerCase();
  const found = variables.filter(({ name }) => name.toLowerCase().includes(wanted));
  const shown = found.slice(0, cardLimit);
  document.getElementById("columns").replaceChildren(...shown.map((variable) => cardOf(variable).element));
  document.getElementById("none").hidden = found.length > 0;
  document.getElementById("more").hidden = shown.length === found.length;
  showAnswer();
}

Promise.all([Mixture.load(model.mixture), ...variables.map(unpackPieces)]).then(([loaded]) => {
  mixture = loaded;
  baseRates = mixture.posterior(new Map());
  readAddress();
  listCards();
  addEventListener("popstate", readAddress);
  search.oninput = listCards;
  document.getElementById("forget").onclick = () => forget([...known.keys()]);
  document.getElementById("more").onclick = () => {
    cardLimit += CARDS_AT_ONCE;
    listCards();
  };
  document.getElementById("ask").removeAttribute("aria-busy");
});
