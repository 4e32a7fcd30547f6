// The card of a column: controls for what is known of it, and its distribution given the rest.
const LINES_ON_A_CARD = 12;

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

// Controls pass `onEdit` the text that `evidenceOf` reads, or null for nothing, and any field that
// is being typed in. Both functions return what sets their controls to such a text.
function addLabelControl(form, { name, labels }, onEdit) {
  const select = add(form, "select", { ariaLabel: name });
  select.append(new Option("not known", ""), ...labels.map((label, i) => new Option(label, i)));
  select.onchange = () => onEdit(labels[select.value] ?? null);
  return (text) => (select.selectedIndex = labels.indexOf(text) + 1);
}

function addNumberControls(form, variable, onEdit) {
  const { name, scale, labels } = variable;
  const { type, unit } = FIELDS[scale.field];
  add(form, "p", { className: "wide note", textContent: `Its range is ${spanOf(scale)}.` });
  const [value, from, to] = ["exactly", "from", "to"].map((word) => {
    const label = add(form, "label", { textContent: word === "from" ? "or from" : word });
    label.classList.toggle("wide", type.startsWith("date"));
    return add(label, "input", { type, placeholder: unit, ariaLabel: `${name}: ${word}` });
  });
  const blank = add(form, "label", { className: "wide tick", hidden: !scale.gapState });
  const box = add(blank, "input", { type: "checkbox", ariaLabel: `${name}: does not apply` });
  blank.append(" or it does not apply");
  // A date that is half typed has no value.
  const typed = (input) => (input.validity.badInput ? "…" : input.value.trim());
  box.onchange = () => {
    value.value = from.value = to.value = "";
    onEdit(box.checked ? labels.at(-1) : null);
  };
  value.oninput = () => {
    from.value = to.value = "";
    box.checked = false;
    onEdit(typed(value) || null, value);
  };
  from.oninput = to.oninput = ({ target }) => {
    value.value = "";
    box.checked = false;
    onEdit(typed(from) || typed(to) ? `${typed(from)} to ${typed(to)}`.trim() : null, target);
  };
  for (const input of [value, from, to]) input.onblur = (event) => input.validity.badInput && input.oninput(event);
  return (text) => {
    const range = RANGE.exec(text ?? "");
    box.checked = isGap(variable, text);
    [value.value, from.value, to.value] = range ? ["", range[1], range[2]] : [box.checked ? "" : (text ?? ""), "", ""];
  };
}

// Returns what fills the line. The elements stay, since laying out new ones is the slow part.
function addLine(body) {
  const line = add(body, "tr");
  const heading = add(line, "th", { scope: "row" });
  const bar = add(add(line, "td", { className: "bars" }), "span", { className: "gauge" });
  const share = add(add(line, "td", { className: "number" }), "data");
  const baseRate = add(line, "td", { className: "number note" });
  return (label, now, base) => {
    // A long label may break after an underscore.
    const parts = () => label.split(/(?<=_)/).flatMap((part) => [part, document.createElement("wbr")]);
    if (heading.textContent !== label) heading.replaceChildren(...parts());
    if (baseRate.textContent !== percent(base)) baseRate.textContent = percent(base);
    Object.assign(share, { value: now, textContent: percent(now) });
    bar.style.cssText = `--now: ${now}; --base: ${base}`;
  };
}

// Returns what shows a posterior in the new table.
function addChances(parent, variable, baseRates) {
  const table = add(parent, "table");
  const head = add(add(table, "thead"), "tr");
  add(head, "td", { colSpan: 2 });
  for (const textContent of ["Now", "Base rate"]) add(head, "th", { textContent, className: "number" });
  const body = add(table, "tbody");
  const lines = variable.labels.slice(0, LINES_ON_A_CARD).map(() => addLine(body));
  const base = sharesOf(variable, baseRates);
  return (posterior) => {
    const now = sharesOf(variable, posterior);
    const shown = likeliest(now, now.length > LINES_ON_A_CARD ? LINES_ON_A_CARD - 1 : Infinity);
    shown.sort((a, b) => a - b).forEach((i, line) => lines[line](variable.labels[i], now[i], base[i]));
    if (shown.length < now.length) {
      const rest = (shares) => shares.reduce((sum, share, i) => (shown.includes(i) ? sum : sum + share), 0);
      lines.at(-1)(`${now.length - shown.length} less likely`, rest(now), rest(base));
    }
  };
}

class Card {
  // Without `onEdit` it has no controls, and without `baseRates` no answers.
  constructor(variable, onEdit, baseRates) {
    const element = (this.element = Object.assign(document.createElement("article"), { className: "card" }));
    add(element, "h3", { textContent: variable.name });
    const form = add(element, "form", { onsubmit: (event) => event.preventDefault(), autocomplete: "off" });
    this.remark = add(element, "p", { className: "remark" });
    this.answers = add(element, "div");
    if (variable.idle) {
      element.classList.add("idle");
      add(element, "p", { className: "note", textContent: `The model ignores it: ${variable.idle}.` });
      return;
    }
    if (onEdit) this.setControls = (variable.scale ? addNumberControls : addLabelControl)(form, variable, onEdit);
    if (baseRates && variable.scale) this.showSpread = addSpread(this.answers, variable, baseRates);
    if (baseRates) this.showChances = addChances(this.answers, variable, baseRates);
  }

  // `evidence` is what is known of this column, if anything. `answer` is null if there is none.
  show(evidence, answer) {
    this.element.classList.toggle("known", Boolean(evidence));
    this.remark.textContent = evidence?.problem || evidence?.doubt || "";
    this.answers.classList.toggle("blank", !answer);
    if (!answer) return;
    this.showChances?.(answer);
    // The posterior is of whole states, which a value or a range may cut.
    this.answers.querySelector(".spread")?.toggleAttribute("hidden", Boolean(evidence));
    this.showSpread?.(answer);
  }
}
