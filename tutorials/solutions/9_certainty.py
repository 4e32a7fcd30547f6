"""Solutions. After the notebook's last cell, run `%run -i solutions/9_certainty.py`."""

# Exercise 1
# No. The factors now differ by over a thousand nats, and a float holds 16 digits, or 37 nats. The
# weak edges vanish in the Laplacian's sums. `edge_probabilities` removes one node after another
# instead, which can be done in logarithms.
logs = log_factors(data)
edges = {"inverse": by_kirchhoff(logs), "in logarithms": mt.edge_probabilities(data)}
edges = {name: np.triu(found).sum() for name, found in edges.items()}
assert edges["inverse"] < 4.5 and np.isclose(edges["in logarithms"], 5)
print(f"The factors span {np.ptp(logs):,.0f} nats.", pd.Series(edges).round(2), sep="\n")

# Exercise 2
# It stays at one half. The rows cannot say which of the twins `B` hangs on, though they are sure
# that it is one of them. A low probability may mean a good substitute, and not a weak link.
twins = mt.edge_probabilities(data.assign(copy=data["C"]))
assert np.allclose(twins.loc["B", ["C", "copy"]], 0.5, atol=0.01)
print(twins.loc["B"].round(2))

# Exercise 3
# Nearly. It would be exactly so if the tree and its tables were drawn from the prior.
is_true = nx.to_numpy_array(nx.Graph(list(COPYING)), list(data))
claimed = np.array([mt.edge_probabilities(simulate(40)) for _ in range(200)])
for low, high in (0.9, 1.0), (0.3, 0.7):
    chosen = (claimed > low) & (claimed <= high)
    share = (chosen * is_true).sum() / chosen.sum()
    assert abs(share - claimed[chosen].mean()) < 0.1
    print(f"claimed {claimed[chosen].mean():.2f}, true {share:.2f}")

# Exercise 4
# Only where the rows are few. Twenty uniform pseudocounts water down 40 rows, and not 5,000.
moved = {}
for rows in few, data:
    weak, strong = (mt.edge_probabilities(rows, equivalent_sample_size=n) for n in (0.1, 20))
    moved[len(rows)] = (weak - strong).abs().max(axis=None)
assert moved[5000] < 0.01 < 0.05 < moved[40]
print(pd.Series(moved, name="largest change").round(3))
