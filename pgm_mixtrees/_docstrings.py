"""The descriptions of parameters that several estimators share, written once."""

import re
import textwrap
from typing import Any, TypeVar

T = TypeVar("T")

_NUMBERS = """\
numbers : "binned" or "smooth", default="binned"
    "binned" cuts a column of numbers, dates or times into a few bins. "smooth" gives them
    many fine states, and these and all ordered columns smooth tables. Queries still show bins."""
_DEFAULTS = 'default="binned"', 'default="smooth"'
_COLUMN_CHOICES = """\
n_bins : int or dict, optional
    The number of quantile bins for a column that has fractions, or more than 20 distinct numbers
    or times. By default 5, or where there is a class, as many as it justifies (MDL).
    A dict gives columns a number of their own, or their inner edges: ``{"age": [18, 65]}``.
categorical : "auto", "all" or list of columns, default="auto"
    Columns to take as labels, never binned and never left out as identifiers. The model then
    keeps all their values, also those that only one row holds.
missing_as_state : bool or list of columns, default=False
    Columns in which a gap means "does not apply". It is then the state "(missing)", which is
    evidence, is sampled, and is never filled. True means all columns that have gaps in fitting."""

_RULES = """\
rules : "auto", list of str or None, default=None
    Rules that `sample` and `impute` keep, such as ``"total = fare + tip"``. "auto" finds them in
    the rows. They bind rows, and change no probability."""

_TEXTS = {
    "parameters": "Parameters\n----------",
    "returns_self": "Returns\n-------\nself",
    "root_node": """\
root_node : hashable, optional
    The column that the edges point away from; by default the first. It does not change the
    undirected edges. The other trees of a forest hang from their first column.""",
    "edge_penalty": """\
edge_penalty : float, "aic" or "bic", default=0.0
    Nats that an edge must exceed, in rows × mutual information, to be kept. "aic" asks 1 for
    each parameter that the edge adds, and "bic" ½ log N. With 0, the trees span all columns.""",
    "edge_weights_fn": """\
edge_weights_fn : str or callable, default="mutual_info"
    What the tree maximises: also "adjusted_mutual_info", "normalized_mutual_info", or a function
    of two columns' state numbers. Those take the place of the information in `edge_penalty` too.
    They hold the table in memory, are far slower, and take no `sample_weight`.""",
    "constraints": """\
required_edges, forbidden_edges : iterable of pairs, default=()
    Undirected pairs of columns that must, or must not, be joined. Required edges bypass the
    penalty. Forbidding edges may leave a forest.""",
    "equivalent_sample_size": """\
equivalent_sample_size : float, default=1.0
    The total of the pseudocounts in each tree, spread evenly over all states.""",
    "columns": f"{_NUMBERS}\n{_COLUMN_CHOICES}",
    "column_choices": _COLUMN_CHOICES,
    "smooth_columns": f"{_NUMBERS.replace(*_DEFAULTS)}\n{_COLUMN_CHOICES}",
    "handle_unknown": """\
handle_unknown : "warn", "ignore" or "error", default="warn"
    What to do about a label not seen in fitting. Unless it is an error, it counts as missing in
    predictions, and as rarer than any known label in scores.""",
    "rules": _RULES,
    "auto_rules": _RULES.replace("default=None", 'default="auto"'),
    "random_state": """\
random_state : int, RandomState or Generator, optional
    Makes the result repeatable, whatever `n_jobs` is.""",
    "n_jobs": """\
n_jobs : int, optional
    Threads to use; -1 means all cores. By default all, unless ``OMP_NUM_THREADS`` or
    ``NUMBA_NUM_THREADS`` is lower.""",
    "verbose": """\
verbose : bool or "auto", default="auto"
    Whether to show progress on standard error. "auto" does so in a terminal, after 3 seconds.""",
    "alpha": """\
alpha : float or "auto", default="auto"
    A number is added to each cell of a feature's table, as in ``CategoricalNB``. "auto" backs
    each table off to the one without the class, as far as its leave-one-out likelihood asks.""",
    "objective": """\
objective : "joint" or "conditional", default="joint"
    "conditional" keeps the edges and trains the tables for P(class | row), as far as held-out
    rows reward it. It predicts better and takes longer. ``joint_`` answers about the features.
    ``refit_params_`` then holds the chosen settings, and ``refit_results_`` all tried.""",
    "decisions": """\
priors : array-like or dict, optional
    The probability of each class, in the order of `classes_` or by label. By default the
    class frequencies.
cost_matrix : array-like of shape (n_classes, n_classes), optional
    The cost of each (true, predicted) pair. `predict` then minimises the expected cost; the
    probabilities do not change.""",
    "group_sizes": """\
n_components : int or list of int, optional
    The number of groups, or the numbers to try. By default 1 to 8, or as many of those as the
    table can identify.""",
    "group_attributes": """\
n_components_ : int
    The number of groups.
labels_ : ndarray of shape (n_rows,)
    The most probable group of each row fitted on. Group 0 is the largest.
selection_ : DataFrame
    A row for each size: its ``edges`` in all groups, ``log_likelihood``, ``n_parameters``,
    ``bic``, ``icl`` (BIC plus twice the entropy of the labels), ``entropy`` (from 0, where
    nothing is known of a row's group, to 1), ``smallest_share``, ``aic``, ``sabic`` (the
    sample-size adjusted BIC) and ``agreement`` (the mean adjusted Rand index between three
    independent fits, of which the best is kept). A table of labels with no gaps also has
    ``g2``, the likelihood ratio statistic of its fit, and that statistic's ``df``.""",
    "class_node": """\
class_node : hashable, optional
    The name of the class in networks and queries. By default that of `y`, or else "class".""",
    "X": """\
X : DataFrame, array or sparse matrix of shape (n_rows, n_columns)
    A pandas, polars or Dask table. Cells may be missing.""",
    "y": """\
y : None
    Ignored.""",
    "sample_weight": """\
sample_weight : array-like of shape (n_rows,), optional
    How many rows each row counts as.""",
    "evidence": """\
evidence : dict, optional
    For each observed variable a label, a number or time, a ``pandas.Interval`` or a ``slice`` of
    those, or a set of allowed values.""",
}


def documented(target: T) -> T:
    """Expand each line ``{name name …}`` of a docstring."""

    def expand(match: re.Match[str]) -> str:
        return textwrap.indent("\n".join(_TEXTS[name] for name in match[2].split()), match[1])

    item: Any = target
    item.__doc__ = re.sub(r"(?m)^( *)\{([\w ]+)\}$", expand, item.__doc__ or "")
    return target
