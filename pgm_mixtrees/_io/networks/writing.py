"""A discrete network as a BIF, XMLBIF or XDSL file, through pgmpy's writers."""

from __future__ import annotations

import random
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from .building import with_edges

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork

Names = Mapping[Hashable, str]  # what each node is written as
StateNames = Mapping[str, list[str]]  # and its states, by that name


def states_of(network: object) -> dict[Hashable, list[Any]]:
    """The states of each node of a network that is fit to be written."""
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    if not isinstance(network, DiscreteBayesianNetwork):
        raise TypeError(
            f"Cannot export a {type(network).__name__}: these formats hold discrete tables. Give a "
            "density, a discrete classifier or a DiscreteBayesianNetwork, or use save()."
        )
    if not len(network):
        raise ValueError("The network has no nodes, so there is nothing to export.")
    network.check_model()
    for cpd in network.cpds:
        if not isinstance(cpd, TabularCPD) or any(
            len(cpd.state_names[name]) != size for name, size in zip(cpd.variables, cpd.cardinality)
        ):
            raise ValueError(
                f"The CPD of {cpd.variable!r} is not a TabularCPD with one name for each state."
            )
    return {cpd.variable: list(cpd.state_names[cpd.variable]) for cpd in network.cpds}


def _renamed(
    network: DiscreteBayesianNetwork, names: Names, states: StateNames | None
) -> DiscreteBayesianNetwork:
    """A copy with parents before children, as XDSL needs. With no `states`, they are numbered."""
    import networkx as nx
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    order, cpds = list(nx.topological_sort(network)), {cpd.variable: cpd for cpd in network.cpds}
    edges = [(names[u], names[v], 1.0) for v in order for u in network.predecessors(v)]
    copy = with_edges(DiscreteBayesianNetwork(), [names[v] for v in order], edges)
    for cpd in map(cpds.__getitem__, order):
        family, sizes = [names[v] for v in cpd.variables], cpd.cardinality.tolist()
        labels = {name: states[name] for name in family} if states else {}
        copy.cpds.append(
            TabularCPD(family[0], sizes[0], cpd.get_values(), family[1:], sizes[1:], labels)
        )
    return copy


def bif(network: DiscreteBayesianNetwork, names: Names, states: StateNames, path: Path) -> None:
    from pgmpy.readwrite import BIFWriter

    BIFWriter(_renamed(network, names, states)).write(str(path))


def _draft(
    writer: Any, network: DiscreteBayesianNetwork, path: Path
) -> tuple[ElementTree.Element, dict[str, Hashable]]:
    """The XML that pgmpy writes under numbers for names, and the node that each stands for.

    The real names and labels go in afterwards: pgmpy would make both "A+" and "A-" into "A_".
    """
    numbers = {v: f"n{number:09}" for number, v in enumerate(network)}
    writer(_renamed(network, numbers, None)).write(str(path))
    return ElementTree.parse(path).getroot(), {number: v for v, number in numbers.items()}


def _save(root: ElementTree.Element, path: Path) -> None:
    ElementTree.indent(root)
    path.write_bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n")


def xmlbif(network: DiscreteBayesianNetwork, names: Names, states: StateNames, path: Path) -> None:
    from pgmpy.readwrite import XMLBIFWriter

    root, nodes = _draft(XMLBIFWriter, network, path)
    for tag in root.iter():
        if tag.tag in ("NAME", "FOR", "GIVEN") and tag.text in nodes:
            tag.text = names[nodes[tag.text]]
    for variable in root.iter("VARIABLE"):
        for tag, label in zip(variable.iter("OUTCOME"), states[variable.findtext("NAME", "")]):
            tag.text = label
    _save(root, path)


def xdsl(network: DiscreteBayesianNetwork, names: Names, states: StateNames, path: Path) -> None:
    from pgmpy.readwrite import XDSLWriter

    before = random.getstate()  # pgmpy draws a place for each node from the user's random state
    root, nodes = _draft(XDSLWriter, network, path)
    random.setstate(before)
    cpds = {cpd.variable: cpd for cpd in network.cpds}
    for node in root.iter("cpt"):
        cpd = cpds[nodes[node.attrib["id"]]]
        node.set("id", names[cpd.variable])
        for tag, label in zip(node.iter("state"), states[names[cpd.variable]]):
            tag.set("id", label)
        for tag in node.iter("parents"):
            tag.text = " ".join(names[u] for u in cpd.variables[1:])
        for tag in node.iter("probabilities"):  # pgmpy's 16 decimals make a rare event impossible
            tag.text = " ".join(map(repr, cpd.get_values().T.ravel().tolist()))
    for piled_up in root.findall("extensions"):
        root.remove(piled_up)
    _lay_out(root, network, names)
    _save(root, path)


def _lay_out(root: ElementTree.Element, network: DiscreteBayesianNetwork, names: Names) -> None:
    """Place the nodes in layers, for the editors that open XDSL."""
    import networkx as nx

    add = ElementTree.SubElement
    view = add(add(root, "extensions"), "genie", version="1.0", name=root.attrib["id"])
    for row, layer in enumerate(nx.topological_generations(network)):
        for column, name in enumerate(names[v] for v in layer):
            node, x, y = add(view, "node", id=name), 20 + 140 * column, 20 + 100 * row
            add(node, "name").text = name
            add(node, "interior", color="e5f6f7")
            add(node, "outline", color="000080")
            add(node, "font", color="000000", name="Arial", size="8")
            add(node, "position").text = f"{x} {y} {x + 120} {y + 48}"
