"""A joint distribution that answers in the user's names and labels."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._data import sources
from .._data.blocks import Block, row_scores
from .._data.columns import Column, objects
from .._data.evidence import likelihood_of, narrowed
from .._data.inputs import Table
from .._data.schema import Schema, report_unseen
from .._data.virtual_evidence import likelihoods_of, weighed
from .._model import inference
from .._model.cell_given_rest import given_rest
from .._model.classes import with_class
from .._model.forests import starts_of
from .._model.inference import MISSING, UNSEEN, Evidence, ImpossibleError
from .._model.mixture import Mixture, posterior
from .._rules.rulebook import Rulebook
from .._threads import spans, thread_map
from .._wording import InputError, Option, listed, warn
from . import imputing
from .classes import warn_of_impossible_rows
from .keeping import RuleKeeper
from .summaries import is_ordered, summary

Given = Mapping[Any, Any] | None  # evidence, as the user states it
Solver = Callable[[Mixture, list[int], Evidence], np.ndarray]  # as `inference.joint`

UNSEEN_SHARE = 0.5  # of the least likely known label's probability, which an unseen one gets


def blocks_of(
    schema: Schema, table: Table, kind: str, handle_unknown: str, dense: bool = False
) -> list[Block]:
    """Encode a table under a fitted schema. `kind` names the estimator in error messages."""
    encoded = sources.encode(schema.handling(handle_unknown), table, dense=dense, model=kind)
    report_unseen(encoded.unseen, handle_unknown)
    return encoded.blocks


def per_row(function: Callable[[Block], np.ndarray], blocks: list[Block]) -> np.ndarray:
    return np.concatenate(list(thread_map(function, blocks)))


def least_likely(probabilities: np.ndarray, arities: np.ndarray) -> np.ndarray:
    """(n, d): the least probability above zero among each column's states."""
    possible = np.where(probabilities > 0, probabilities, 1.0)
    return np.minimum.reduceat(possible, starts_of(arities)[:-1], axis=1)


class Answer(NamedTuple):
    states: dict[Hashable, list[Any]]  # of each variable
    probabilities: np.ndarray  # joint, with the last variable fastest


class Question(NamedTuple):
    """A query, with variables as positions and evidence as codes."""

    schema: Schema
    mixture: Mixture
    asked: list[int]
    evidence: Evidence

    def in_bins(self) -> Question:
        """Replace each queried column of fine states by a deterministic child: its bin."""
        schema, mixture, asked, (row, soft) = self
        for j in filter(lambda j: self.schema.columns[j].bins, self.asked):
            column = schema.columns[j]
            table = np.eye(len(column.readable.states))[column.bin_of_state]
            asked = [len(schema.names) if one == j else one for one in asked]
            schema = schema.with_column(schema.free_name(f"bin_{j}"), column.readable)
            mixture, row = mixture.with_leaf(j, table), np.append(row, MISSING)
            soft = soft if soft is None else np.append(soft, np.zeros(table.shape[1]))
        return Question(schema, mixture, asked, Evidence(row, soft))

    @property
    def states(self) -> dict[Hashable, list[Any]]:
        """Return the displayed states of each queried variable."""
        return {self.schema.names[j]: self.schema.columns[j].readable.states for j in self.asked}

    def joint(self, solve: Solver | None = None) -> Answer:
        _, mixture, asked, evidence = self.in_bins()
        return Answer(self.states, (solve or inference.joint)(mixture, asked, evidence))

    def each(self, solve: Solver | None = None) -> list[Answer]:
        """Return the marginal of each queried variable. With no solver, one pass gives them all."""
        singles = [self._replace(asked=[j]) for j in self.asked]
        if solve:
            return [single.joint(solve) for single in singles]
        all_states = inference.marginals(self.mixture, self.evidence)
        of_states = np.split(all_states, starts_of(self.schema.arities)[1:-1])
        return [
            Answer(single.states, np.bincount(self.schema.columns[j].bin_of_state, of_states[j]))
            for j, single in zip(self.asked, singles)
        ]


class Predictor(NamedTuple):
    """Networks that were trained for P(last variable | the others), and answer only that."""

    mixture: Mixture
    least_known: float  # how many of the other variables must be observed for it to answer

    def takes(self, evidence: Evidence) -> bool:
        known, starts = evidence.row >= 0, starts_of(self.mixture.arities)[:-1]
        if evidence.soft is not None:
            known |= np.logical_or.reduceat(evidence.soft != 0, starts)
        return bool(known[:-1].sum() >= self.least_known)


@dataclass(frozen=True, eq=False)
class Distribution:
    """A mixture with its schema. The estimators' docstrings describe each answer."""

    schema: Schema
    mixture: Mixture
    kind: str  # of the estimator, for messages
    conditional: bool = False  # whether it was fitted only for its last variable, given the others
    rules: Rulebook | None = None
    predictor: Predictor | None = None

    @cached_property
    def nodes(self) -> Schema:
        """The variables, and after them the hidden ones of a hidden tree."""
        arities = self.mixture.arities
        has_hidden = len(arities) > len(self.schema.names)
        return self.schema.with_hidden(arities[-1]) if has_hidden else self.schema

    @property
    def _needs_dense(self) -> bool:
        return self.nodes is not self.schema  # sparse blocks cannot hold gaps

    def _unseen_scores(self, block: Block) -> np.ndarray:
        """What its unseen labels add to each row's score, in which they were summed out."""
        schema, found = self.schema, np.zeros(block.n_rows)
        # The columns of an older file have no kind, and its unseen labels add nothing.
        is_unseen = (block.codes.T == UNSEEN) & [c.kind is not None for c in schema.columns]
        rows = np.flatnonzero(is_unseen.any(axis=1))
        for some in (rows[part] for part in spans(len(rows), inference.batch_size(self.mixture))):
            rest = given_rest(self.mixture, block.codes[:, some].T)
            least = least_likely(rest.probabilities, schema.arities)
            found[some] = (np.log(UNSEEN_SHARE * least) * is_unseen[some]).sum(axis=1)
        return found

    def score_samples(self, table: Table, handle_unknown: str = "warn") -> np.ndarray:
        schema = self.schema.literal
        blocks, unseen, _ = sources.encode(schema, table, dense=self._needs_dense, model=self.kind)
        report_unseen(unseen, handle_unknown, in_scores=schema.columns[0].kind is not None)
        scores = per_row(partial(row_scores, self.mixture), blocks)
        if unseen:
            scores += per_row(self._unseen_scores, sources.encode(schema, table, dense=True).blocks)
        return scores - sum(schema.surprise(table).values())

    def responsibilities(self, table: Table, handle_unknown: str = "warn") -> np.ndarray:
        def e_step(block: Block) -> np.ndarray:
            return np.vstack(posterior(block.scores(self.mixture), self.mixture.weights)).T

        blocks = blocks_of(self.schema, table, self.kind, handle_unknown, self._needs_dense)
        found = per_row(e_step, blocks)
        warn_of_impossible_rows(found[:, 0], "components")
        return np.ascontiguousarray(found[:, 1:])

    def impute(
        self,
        table: Table,
        rng: np.random.Generator | None,
        handle_unknown: str = "warn",
        whole: bool = False,
    ) -> Any:
        blocks = blocks_of(self.schema, table, self.kind, handle_unknown, dense=True)
        return imputing.filled(self.schema, self.mixture, table, blocks, rng, self.rules, whole)

    @cached_property
    def component_node(self) -> str:
        return self.schema.free_name("component")

    @property
    def _components(self) -> Column:
        return Column(tuple(range(len(self.mixture))))

    def _given_component(self, evidence: Given) -> tuple[Distribution, Given]:
        """Condition on any evidence about the component, and return the remaining evidence too."""
        name = self.component_node
        if evidence is None or not hasattr(evidence, "items") or name not in evidence:
            return self, evidence
        rest = dict(evidence)
        weights = self.mixture.weights * likelihood_of(name, self._components, rest.pop(name))
        if not weights.any():
            raise ImpossibleError
        return replace(self, mixture=replace(self.mixture, weights=weights / weights.sum())), rest

    def _warn_if_conditional(self, asked: list[int]) -> None:
        if self.conditional and any(j < len(self.schema.names) - 1 for j in asked):
            warn(
                "This classifier was fitted with ",
                Option("objective", "conditional"),
                f" to predict {self.schema.names[-1]!r}, so it does not describe the features. To "
                "query or sample those, fit it again, or with ",
                Option("objective", "joint"),
                ".",
            )

    def question(self, variables: Any, evidence: Given, virtual_evidence: Any = None) -> Question:
        """With no `variables`, all that are not observed. Hidden ones count only if named."""
        given, evidence = self._given_component(evidence)
        schema, mixture = self.nodes, given.mixture
        names = None if variables is None else schema.listed(variables)
        likelihoods = likelihoods_of(virtual_evidence)
        named = [*(names or ()), *(likelihood.name for likelihood in likelihoods)]
        if any(isinstance(name, str) and name == self.component_node for name in named):
            schema = schema.with_column(self.component_node, self._components)
            mixture = with_class(mixture, np.arange(len(mixture)), len(mixture))
        coded = weighed(schema.evidence(evidence), schema, likelihoods)
        free = np.flatnonzero(coded.row[: len(self.schema.names)] < 0).tolist()
        asked = free if names is None else schema.asked(names, coded)
        self._warn_if_conditional(asked)
        is_for_target = mixture is self.mixture and asked == [len(self.schema.names) - 1]
        if is_for_target and self.predictor and self.predictor.takes(coded):
            mixture = self.predictor.mixture
        return Question(schema, mixture, asked, coded)

    @cached_property
    def readable_states(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the variable and label of each displayed bin, and the bin of each fine state."""
        schema = self.schema.readable
        labels = [state for column in schema.columns for state in column.states]
        firsts = starts_of(schema.arities)
        bin_of_state = [first + c.bin_of_state for first, c in zip(firsts, self.schema.columns)]
        names = np.repeat(objects(schema.names), schema.arities)
        return names, objects(labels), np.concatenate(bin_of_state)

    def marginals(self, evidence: Given) -> pd.DataFrame:
        question = self.question(None, evidence)
        names, states, bin_of_state = self.readable_states
        of_states = inference.marginals(question.mixture, question.evidence)
        probabilities = np.bincount(bin_of_state, of_states[: len(bin_of_state)])
        arities = self.schema.readable.arities
        free = np.repeat(question.evidence.row[: len(arities)] < 0, arities)
        columns = {
            "variable": pd.Series(names[free], dtype=object, copy=False),
            "state": pd.Series(states[free], dtype=object, copy=False),
            "probability": probabilities[free],
        }
        return pd.DataFrame(columns, copy=False)

    def query(self, variables: Any, evidence: Given) -> Answer:
        return self.question([None] if variables is None else variables, evidence).joint()

    def map_query(self, variables: Any, evidence: Given, approximate: bool) -> dict[Hashable, Any]:
        question = self.question(variables, evidence)
        _, mixture, asked, coded = question.in_bins()
        codes = inference.most_probable(mixture, asked, coded, approximate)
        return {name: states[code] for (name, states), code in zip(question.states.items(), codes)}

    def _narrowed(self, evidence: Given) -> Schema:
        """The schema, with only those values of each state which the evidence allows."""
        columns = list(self.schema.columns)
        for name, value in () if evidence is None else evidence.items():
            j = self.schema.positions.get(name)
            if j is not None:
                columns[j] = narrowed(name, columns[j], value)
        return replace(self.schema, columns=columns)

    def describe(self, variables: Any, evidence: Given, levels: Sequence[float]) -> pd.DataFrame:
        schema, mixture, asked, coded = self.question(variables, evidence)
        unordered = [j for j in asked if not is_ordered(schema.columns[j])]
        if unordered and variables is not None:
            names = listed(schema.names[j] for j in unordered)
            raise InputError(
                f"{names} hold(s) labels in no order, which have no mean. Use query()."
            )
        asked = sorted(set(asked) - set(unordered), key=asked.index)
        of_states = np.split(inference.marginals(mixture, coded), starts_of(schema.arities)[1:-1])
        columns = self._narrowed(evidence).columns + schema.columns[len(self.schema.names) :]
        lines = [summary(columns[j], of_states[j], levels) for j in asked]
        index = pd.Index([schema.names[j] for j in asked], tupleize_cols=False)
        return pd.DataFrame(lines, index, pd.Index(["mean", "std", *levels], object))

    def sample(self, n_samples: int, evidence: Given, rng: np.random.Generator) -> pd.DataFrame:
        schema, mixture, _, coded = self.question(None, evidence)
        if coded.soft is not None or (coded.row >= 0).any():
            mixture = inference.condition(mixture, coded)
        narrow = self._narrowed(evidence)
        if self.rules:
            keeper = RuleKeeper(narrow, mixture, self.rules)
            codes, values = keeper.sample(n_samples, {} if evidence is None else evidence, rng)
            frame = narrow.decode(codes, rng)
            for variable in keeper.variables:
                cells = variable.written(values[variable.index])
                frame.isetitem(variable.index, pd.Series(cells, dtype=cells.dtype))
        else:
            frame = narrow.decode(inference.sample(mixture, n_samples, rng), rng)
        for name, value in () if evidence is None else evidence.items():
            j = schema.positions.get(name)
            scale = None if j is None else schema.columns[j].scale
            if scale and not np.isnan(position := scale.unit.position(value)):
                value = value if scale.unit.noun == "number" else scale.unit.value(position)
                frame.isetitem(j, pd.Series(value, frame.index))
        return frame
