// "Ask it": a card for each column, on which the reader sets what is known and reads the rest.
const CARDS_AT_ONCE = 60;
const LINES_ON_A_CARD = 12;
const CLASSES_IN_SUMMARY = 3;

const model = JSON.parse(document.getElementById("model").textContent);
const known = new Map(); // a variable → its likelihood, and the same in words
const cards = new Map(); // a variable → its card, once that has been shown
let mixture, baseRates, answer;
let cardLimit = CARDS_AT_ONCE;

// The user's names and labels enter the page only as textContent.
function add(parent, tag, properties = {}) {
  return Object.assign(parent.appendChild(document.createElement(tag)), properties);
}

function percent(share) {
  if (share <= 0 || share >= 1 - 1e-12) return share <= 0 ? "0%" : "100%";
  return share < 0.001 ? "<0.1%" : share > 0.999 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

// The probability of each label. Several states of a number may fall under one.
function sharesOf(variable, posterior) {
  if (variable.node === "component") return posterior.components;
  const shares = variable.labels.map(() => 0);
  posterior.nodes[variable.node].forEach((share, state) => (shares[variable.places[state]] += share));
  return shares;
}

function likeliest(shares, count) {
  return [...shares.keys()].sort((a, b) => shares[b] - shares[a]).slice(0, count);
}

function setKnown(variable, evidence) {
  if (evidence) known.set(variable, evidence);
  else known.delete(variable);
  answer = mixture.posterior(new Map([...known].map(([{ node }, { likelihood }]) => [node, likelihood])));
  showAnswer();
}

function addLabelControl(form, variable) {
  const select = add(form, "select", { ariaLabel: variable.name });
  select.append(new Option("not known", ""), ...variable.labels.map((label, i) => new Option(label, i)));
  select.onchange = () => {
    const likelihood = variable.places.map((place) => Number(String(place) === select.value));
    setKnown(variable, select.value && { likelihood, words: variable.labels[select.value] });
  };
}

function addNumberControls(form, variable) {
  const { type, unit } = FIELDS[variable.scale.field];
  const [value, from, to] = ["exactly", "from", "to"].map((word) => {
    const label = add(form, "label", { textContent: word === "from" ? "or from" : word });
    label.classList.toggle("wide", type.startsWith("date"));
    return add(label, "input", { type, step: "any", placeholder: unit ?? "", ariaLabel: `${variable.name}: ${word}` });
  });
  const blank = add(form, "label", { className: "wide tick", hidden: !variable.scale.gapState });
  const box = add(blank, "input", { type: "checkbox", ariaLabel: `${variable.name}: does not apply` });
  blank.append(" or it does not apply");
  box.onchange = () => {
    value.value = from.value = to.value = "";
    const likelihood = Float64Array.from(variable.places, (_, state) => state === variable.places.length - 1);
    setKnown(variable, box.checked && { likelihood, words: variable.labels.at(-1) });
  };
  value.oninput = () => {
    from.value = to.value = "";
    box.checked = false;
    setKnown(variable, value.value && valueEvidence(variable, value));
  };
  from.oninput = to.oninput = () => {
    value.value = "";
    box.checked = false;
    setKnown(variable, (from.value || to.value) && rangeEvidence(variable, from, to));
  };
}

function newCard(variable) {
  const element = Object.assign(document.createElement("article"), { className: "card" });
  add(element, "h3", { textContent: variable.name });
  const form = add(element, "form", { onsubmit: (event) => event.preventDefault(), autocomplete: "off" });
  if (variable.idle) {
    element.classList.add("idle");
    add(element, "p", { className: "note", textContent: `The model ignores it: ${variable.idle}.` });
  } else if (model.answers) {
    (variable.scale ? addNumberControls : addLabelControl)(form, variable);
  }
  const table = add(element, "table");
  const head = add(add(table, "thead"), "tr");
  add(head, "td", { colSpan: 2 });
  for (const textContent of ["Now", "Base rate"]) add(head, "th", { textContent, className: "number" });
  const body = add(table, "tbody");
  return { element, form, table, lines: variable.labels.slice(0, LINES_ON_A_CARD).map(() => addLine(body)) };
}

// Returns what fills the line. The elements stay, since laying out new ones is the slow part.
function addLine(body) {
  const line = add(body, "tr");
  const heading = add(line, "th", { scope: "row" });
  const bar = add(add(line, "td", { className: "bars" }), "span", { className: "gauge" });
  const share = add(add(line, "td", { className: "number" }), "data");
  const baseRate = add(line, "td", { className: "number note" });
  return (label, now, base) => {
    if (heading.textContent !== label) heading.textContent = label;
    if (baseRate.textContent !== percent(base)) baseRate.textContent = percent(base);
    Object.assign(share, { value: now, textContent: percent(now) });
    bar.style.cssText = `--now: ${now}; --base: ${base}`;
  };
}

function averages(variable) {
  return `${averageOf(variable, answer)} on average (base ${averageOf(variable, baseRates)})`;
}

function showCard(variable, { element, table, lines }) {
  element.classList.toggle("known", known.has(variable));
  table.classList.toggle("blank", !answer);
  table.hidden = Boolean(variable.idle) || (model.classOnly && variable !== model.variables[0]);
  if (!answer || table.hidden) return;
  const [now, base] = [answer, baseRates].map((posterior) => sharesOf(variable, posterior));
  const shown = likeliest(now, now.length > LINES_ON_A_CARD ? LINES_ON_A_CARD - 1 : Infinity);
  if (variable.hasAverage) table.createCaption().textContent = known.has(variable) ? "" : averages(variable);
  shown.sort((a, b) => a - b).forEach((i, line) => lines[line](variable.labels[i], now[i], base[i]));
  if (shown.length < now.length) {
    const rest = (shares) => shares.reduce((sum, share, i) => (shown.includes(i) ? sum : sum + share), 0);
    lines.at(-1)(`${now.length - shown.length} less likely`, rest(now), rest(base));
  }
}

function forget(variable) {
  cards.get(variable).form.reset();
  setKnown(variable, null);
}

function outcome() {
  const empty = [...known].find(([, { likelihood }]) => !likelihood.some(Boolean));
  if (empty) return `No value of ${empty[0].name} that the model has seen lies in that range.`;
  if (!answer) return "The model gives this no chance at all. Take something back.";
  const [target] = model.variables;
  if (!model.hasTarget || known.has(target)) return known.size ? "" : "Nothing is known yet.";
  if (target.hasAverage) return `${target.name}: ${averages(target)}`;
  const [now, base] = [answer, baseRates].map((posterior) => sharesOf(target, posterior));
  const words = (i) => `${target.labels[i]}: ${percent(now[i])} (base rate ${percent(base[i])})`;
  const shown = likeliest(now, CLASSES_IN_SUMMARY).sort((a, b) => a - b);
  return `${target.name} is ${shown.map(words).join(" · ")}`;
}

function showAnswer() {
  for (const [variable, card] of cards) if (card.element.isConnected) showCard(variable, card);
  const chips = document.getElementById("known");
  chips.replaceChildren();
  for (const [variable, { words }] of known) {
    const text = `${variable.name} is ${words}`;
    add(chips, "button", { textContent: `${text} ×`, ariaLabel: `Forget that ${text}` }).onclick = () => {
      forget(variable);
      document.getElementById("forget").focus({ preventScroll: true });
    };
  }
  document.getElementById("outcome").textContent = outcome();
}

const groups = model.groups.length ? [{ node: "component", name: "Group", labels: model.groups, places: [...model.groups.keys()] }] : [];
const search = document.getElementById("search");

function listCards() {
  const wanted = search.value.trim().toLowerCase();
  const found = [...groups, ...model.variables].filter(({ name }) => name.toLowerCase().includes(wanted));
  const shown = found.slice(0, cardLimit);
  for (const variable of shown) if (!cards.has(variable)) cards.set(variable, newCard(variable));
  document.getElementById("columns").replaceChildren(...shown.map((variable) => cards.get(variable).element));
  document.getElementById("none").hidden = found.length > 0;
  document.getElementById("more").hidden = shown.length === found.length;
  showAnswer();
}

search.oninput = listCards;
document.getElementById("forget").onclick = () => {
  for (const variable of known.keys()) cards.get(variable).form.reset();
  known.clear();
  answer = baseRates;
  showAnswer();
};
document.getElementById("more").onclick = () => {
  cardLimit += CARDS_AT_ONCE;
  listCards();
};
Mixture.load(model.mixture).then((loaded) => {
  mixture = loaded;
  answer = baseRates = mixture.posterior(new Map());
  listCards();
  document.getElementById("ask").removeAttribute("aria-busy");
});
