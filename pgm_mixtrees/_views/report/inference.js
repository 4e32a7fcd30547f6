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
    let cell = 0;
    this.offsets = parents.map((forest) =>
      forest.map((u, v) => {
        const start = cell;
        cell += (arities[u] ?? 1) * arities[v];
        return start;
      }),
    );
  }

  // Leaves first. beliefs[v][y] is in proportion to P(evidence at and below v | v = y), and
  // messages[v][x] to the same given that v's parent is x. Both are absent where there is no such
  // evidence. Products of many messages are sums of logarithms, so that nothing underflows.
  upward(k, likelihoods) {
    const { arities, tables } = this;
    const [logs, beliefs, messages] = [[], [], []];
    for (const [v, likelihood] of likelihoods) if (v !== "component") logs[v] = likelihood.map(Math.log);
    let score = Math.log(this.weights[k] * (likelihoods.get("component")?.[k] ?? 1));
    for (const v of this.order[k].toReversed()) {
      if (!logs[v]) continue;
      const u = this.parents[k][v];
      const top = Math.max(...logs[v]);
      if (top === -Infinity) return { score: top };
      const belief = (beliefs[v] = logs[v].map((value) => Math.exp(value - top)));
      const message = (messages[v] = new Array(arities[u] ?? 1).fill(0));
      if (u >= 0) logs[u] ??= message.slice();
      score += top;
      for (let x = 0, cell = this.offsets[k][v]; x < message.length; x++) {
        let sum = 0;
        for (let y = 0; y < belief.length; y++) sum += tables[cell++] * belief[y];
        message[x] = sum;
        if (u < 0) score += Math.log(sum);
        else logs[u][x] += Math.log(sum);
      }
    }
    return { score, beliefs, messages };
  }

  // Roots first. Fills `posteriors` with that of each node in tree k, times the tree's `share`.
  downward(k, { beliefs, messages }, share, posteriors) {
    const { tables } = this;
    const aboveRoot = Float64Array.of(share);
    for (const v of this.order[k]) {
      const u = this.parents[k][v];
      const above = u < 0 ? aboveRoot : posteriors[u];
      const posterior = posteriors[v].fill(0);
      const size = posterior.length;
      for (let x = 0; x < above.length; x++) {
        if (above[x] === 0) continue;
        const row = this.offsets[k][v] + x * size;
        if (!beliefs[v]) {
          const weight = above[x];
          for (let y = 0; y < size; y++) posterior[y] += weight * tables[row + y];
        } else {
          const [belief, weight, message] = [beliefs[v], above[x], messages[v][x]];
          for (let y = 0; y < size; y++) posterior[y] += weight * ((tables[row + y] * belief[y]) / message);
        }
      }
    }
  }

  // `likelihoods` maps a node, or "component", to a weight for each of its states. Gives the
  // probability of that evidence and the posteriors of the components and of every node, or null
  // if the evidence is impossible.
  posterior(likelihoods) {
    const passes = this.weights.map((_, k) => this.upward(k, likelihoods));
    const top = passes.reduce((most, { score }) => Math.max(most, score), -Infinity);
    if (top === -Infinity) return null;
    const masses = passes.map(({ score }) => Math.exp(score - top));
    const total = masses.reduce((a, b) => a + b);
    const components = masses.map((mass) => mass / total);
    const [nodes, inTree] = [0, 1].map(() => this.arities.map((size) => new Float64Array(size)));
    components.forEach((share, k) => {
      if (share === 0) return;
      this.downward(k, passes[k], share, inTree);
      inTree.forEach((posterior, v) => {
        for (let y = 0; y < posterior.length; y++) nodes[v][y] += posterior[y];
      });
    });
    return { probability: total * Math.exp(top), components, nodes };
  }
}
