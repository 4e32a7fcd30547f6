// The tables and scales of a model, from the text that `asking.py` writes. `unpacked` in
// `_model/rounding.py` defines the form of rounded tables.
async function inflated(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let i = 0; i < letters.length; i++) bytes[i] = letters.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
}

// 0, 1, 2, 3, … stand for 0, -1, 1, -2, …, and all the low bytes come first.
function signed(bytes) {
  const numbers = new Int16Array(bytes.length / 2);
  for (let cell = 0; cell < numbers.length; cell++) {
    const unsigned = bytes[cell] | (bytes[numbers.length + cell] << 8);
    numbers[cell] = (unsigned >> 1) ^ -(unsigned & 1);
  }
  return numbers;
}

// Sums a table's differences along both axes. The sums wrap, as 16-bit integers do.
function fillTable(tables, differences, powers, start, height, width) {
  const steps = new Int16Array(width);
  for (let row = start; row < start + height * width; row += width) {
    let [along, sum] = [0, 0];
    for (let y = 0; y < width; y++) {
      steps[y] += along += differences[row + y];
      sum += powers[steps[y]];
    }
    for (let y = 0; y < width; y++) tables[row + y] = powers[steps[y]] / sum;
  }
}

async function unpackPieces({ scale }) {
  if (scale) scale.pieces = await new Response(await inflated(scale.pieces)).json();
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
  const references = await perTree(stored.references, parents.length);
  const differences = signed(new Uint8Array(await inflated(stored.differences)));
  const powers = Float64Array.from({ length: 2 ** 15 }, (_, step) => 2 ** (-step / stepsPerHalving));
  const tables = new Float64Array(differences.length);
  parents.forEach((forest, k) =>
    forest.forEach((u, v) => {
      const [start, height, width] = [offsets[k][v], arities[u] ?? 1, arities[v]];
      const back = start - offsets[k - references[k][v]][v];
      if (back) for (let cell = start; cell < start + height * width; cell++) differences[cell] += differences[cell - back];
      fillTable(tables, differences, powers, start, height, width);
    }),
  );
  new Int32Array(await inflated(stored.positions)).forEach((cell, i) => (tables[cell] = values[i]));
  return tables;
}
