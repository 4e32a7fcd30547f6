"""The record says what a model is for, and its graphs are those of the pgmpy networks."""

import networkx as nx
import pytest
from oracles import EVERY_ESTIMATOR, fit, labelled

from pgm_mixtrees._fitted.record import Purpose, record_of

PURPOSES = {
    "Structure": Purpose.STRUCTURE,
    "Classifier": Purpose.CLASSIFICATION,
    "Regressor": Purpose.REGRESSION,
    ("TreeMixture", "TreeClustering", "LatentClasses"): Purpose.GROUPS,
}
# So that the Gaussian networks are trees, and the ensemble has several members.
OPTIONS = {"GaussianClassifier": {"covariance": "tree"}, "TreeMixtureCV": {"effort": 0.2}}


def model_of(name):
    X, y = labelled(150)
    options = OPTIONS.get(name, {})
    return fit(name, X.replace({"p": 0.0, "q": 1.0, "r": 3.0}).astype(float), y, **options)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", EVERY_ESTIMATOR)
def test_the_purpose_and_the_graphs(name):
    model = model_of(name)
    fitted, model = record_of(model), getattr(model, "estimator_", model)
    purpose = next((p for end, p in PURPOSES.items() if name.endswith(end)), Purpose.DENSITY)
    assert fitted.purpose is purpose
    assert sum(graph.weight for graph in fitted.graphs) == pytest.approx(1)

    networks = getattr(model, "networks_", None) or getattr(model, "trees_", None) or [model.dag_]
    names = fitted.node_names
    if name == "HiddenTree":  # each column stands for its hidden parent
        names = [networks[0].get_parents(column)[0] for column in names]
        networks = [nx.DiGraph(networks[0]).subgraph(names)]
    for graph, network in zip(fitted.graphs, networks, strict=True):
        assert {(names[u], names[v]) for u, v in graph.edges()} == set(network.edges)
        for u, v in graph.edges() if name != "HiddenTree" else ():
            nats = graph.information[v] if u == graph.parents[v] else graph.from_class[v]
            assert network[names[u]][names[v]]["weight"] == pytest.approx(nats, abs=1e-9)
