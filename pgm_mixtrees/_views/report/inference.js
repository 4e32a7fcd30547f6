// Exact inference in a mixture of trees. The tables lie as `Forests` lays them out.
class Mixture {
  static async load(data) {
    const [parents, order] = await Promise.all([data.parents, data.order].map((text) => perTree(text, data.weights.length)));
    const mixture = new Mixture({ ...data, parents, order });
    mixture.tables = await tablesOf(data, mixture);
    return mixture;
  }

  constructor({ arities, weights, parents, order }) {
    Object.assign(this, { arities, weights, parents, order });
    let state = 0;
    this.starts = arities.map((size) => (state += size) - size); // of each node among all states
    this.size = state;
    let cell = 0;
    this.offsets = parents.map((forest) =>
      forest.map((u, v) => {
        const start = cell;
        cell += (arities[u] ?? 1) * arities[v];
        return start;
      }),
    );
  }

  // Leaves first. A node's belief is in proportion to P(evidence at and below it | its state), and
  // its message to the same given its parent's state. Only a node that `hasEvidence` there has them.
  // Products of many messages are sums of logarithms, so that nothing underflows. Gives the
  // logarithm of the evidence's probability in tree k.
  upward(k, evidence, { beliefs, messages, hasEvidence }) {
    const { arities, starts, tables } = this;
    beliefs.set(evidence.logs);
    hasEvidence.set(evidence.isGiven);
    let score = 0;
    for (let place = arities.length - 1; place >= 0; place--) {
      const v = this.order[k][place];
      if (!hasEvidence[v]) continue;
      const u = this.parents[k][v];
      const top = exponentiate(beliefs, starts[v], starts[v] + arities[v]);
      if (top === -Infinity) return top;
      score += top;
      const [first, stop] = nonzeroSpan(beliefs, starts[v], starts[v] + arities[v]);
      const message = messages[v];
      const height = u < 0 ? 1 : arities[u];
      for (let x = 0, row = this.offsets[k][v] - starts[v]; x < height; x++, row += arities[v]) {
        let sum = 0;
        for (let y = first; y < stop; y++) sum += tables[row + y] * beliefs[y];
        message[x] = sum;
        if (u < 0) score += Math.log(sum);
        else beliefs[starts[u] + x] += Math.log(sum);
      }
      if (u >= 0) hasEvidence[u] = 1;
    }
    return score;
  }

  // Roots first. Fills `posteriors` with that of each node in tree k.
  downward(k, { beliefs, messages, hasEvidence }, posteriors) {
    const { arities, starts, tables } = this;
    posteriors.fill(0);
    for (const v of this.order[k]) {
      const u = this.parents[k][v];
      const end = starts[v] + arities[v];
      const [first, stop] = hasEvidence[v] ? nonzeroSpan(beliefs, starts[v], end) : [starts[v], end];
      const height = u < 0 ? 1 : arities[u];
      for (let x = 0, row = this.offsets[k][v] - starts[v]; x < height; x++, row += arities[v]) {
        const above = u < 0 ? 1 : posteriors[starts[u] + x];
        if (above === 0) continue;
        const weight = hasEvidence[v] ? above / messages[v][x] : above;
        for (let y = first; y < stop; y++) posteriors[y] += weight * tables[row + y];
      }
      if (hasEvidence[v]) for (let y = first; y < stop; y++) posteriors[y] *= beliefs[y];
    }
  }

  // `likelihoods` maps a node, or "component", to a weight for each of its states. Gives the
  // probability of that evidence and the posteriors of the components and of every node, or null
  // if the evidence is impossible.
  posterior(likelihoods) {
    const { arities, starts, size } = this;
    const evidence = { logs: new Float64Array(size), isGiven: new Uint8Array(arities.length) };
    for (const [v, likelihood] of likelihoods) {
      if (v === "component") continue;
      evidence.logs.set(likelihood.map(Math.log), starts[v]);
      evidence.isGiven[v] = 1;
    }
    const widest = Math.max(...arities);
    const messages = arities.map(() => new Float64Array(widest));
    const work = { beliefs: new Float64Array(size), messages, hasEvidence: new Uint8Array(arities.length) };
    const [inTree, sums] = [new Float64Array(size), new Float64Array(size)];
    let top = -Infinity; // the sums are in units of exp(top)
    const scores = this.weights.map((weight, k) => {
      const score = Math.log(weight * (likelihoods.get("component")?.[k] ?? 1)) + this.upward(k, evidence, work);
      if (score === -Infinity) return score;
      this.downward(k, work, inTree);
      const next = Math.max(top, score);
      const [kept, added] = [Math.exp(top - next), Math.exp(score - next)];
      for (let y = 0; y < size; y++) sums[y] = kept * sums[y] + added * inTree[y];
      top = next;
      return score;
    });
    if (top === -Infinity) return null;
    const masses = scores.map((score) => Math.exp(score - top));
    const total = masses.reduce((a, b) => a + b);
    return {
      probability: total * Math.exp(top),
      components: masses.map((mass) => mass / total),
      nodes: arities.map((count, v) => sums.subarray(starts[v], starts[v] + count).map((sum) => sum / total)),
    };
  }
}

// Turns some logarithms into values of which the largest is 1. Gives the largest logarithm.
function exponentiate(values, start, stop) {
  let top = -Infinity;
  for (let i = start; i < stop; i++) if (values[i] > top) top = values[i];
  for (let i = start; i < stop; i++) values[i] = values[i] === -Infinity ? 0 : Math.exp(values[i] - top);
  return top;
}

// Without the zeros at both ends, which are all but one state of a column that is known.
function nonzeroSpan(values, start, stop) {
  while (values[start] === 0) start++;
  while (values[stop - 1] === 0) stop--;
  return [start, stop];
}
