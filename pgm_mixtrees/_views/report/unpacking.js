// The tables of a mixture, from the text that `asking.py` writes. `unpacked` in
// `_model/rounding.py` defines the form of rounded tables.
async function inflated(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < letters.length; i++) bytes[i] = letters.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

// Undoes the differences from each cell to the next. Sums wrap, as 16-bit integers do.
function summedDifferences(bytes) {
  const steps = new Int16Array(bytes.length / 2);
  for (let cell = 0, sum = 0; cell < steps.length; cell++) {
    const unsigned = bytes[cell] | (bytes[steps.length + cell] << 8);
    steps[cell] = sum = (sum + ((unsigned >> 1) ^ -(unsigned & 1))) | 0;
  }
  return steps;
}

// Each row of a table is stored as its difference from the row above.
function fillTable(tables, steps, powers, start, height, width) {
  const stop = start + height * width;
  for (let cell = start + width; cell < stop; cell++) steps[cell] += steps[cell - width];
  for (let row = start; row < stop; row += width) {
    let sum = 0;
    for (let cell = row; cell < row + width; cell++) sum += powers[steps[cell]];
    for (let cell = row; cell < row + width; cell++) tables[cell] = powers[steps[cell]] / sum;
  }
}

// An array for each of `count` trees, with a number for each node.
async function perTree(text, count) {
  const all = new Int32Array(await inflated(text));
  const size = all.length / count;
  return Array.from({ length: count }, (_, k) => Array.from(all.subarray(k * size, (k + 1) * size)));
}

async function tablesOf({ stepsPerHalving, stored }, { arities, parents, offsets }) {
  const values = new Float64Array(await inflated(stored.values));
  if (!stored.differences) return values;
  const steps = summedDifferences(new Uint8Array(await inflated(stored.differences)));
  const powers = Float64Array.from({ length: 2 ** 15 }, (_, step) => 2 ** (-step / stepsPerHalving));
  const tables = new Float64Array(steps.length);
  parents.forEach((forest, k) =>
    forest.forEach((u, v) => fillTable(tables, steps, powers, offsets[k][v], arities[u] ?? 1, arities[v])),
  );
  new Int32Array(await inflated(stored.positions)).forEach((cell, i) => (tables[cell] = values[i]));
  return tables;
}
