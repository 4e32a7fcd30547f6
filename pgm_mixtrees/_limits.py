"""The stated limits. Each is checked before the memory that it guards is asked for."""

import mmap

import numpy as np

from ._wording import DROP_COLUMNS, Advice, InputError

MAX_STATES = 4096  # in one column
MAX_INDICATORS = 16_384  # states less one, summed over columns, for a table of all pairs
MAX_INFORMATION_COLUMNS = 5000  # for the square table of mutual information
MAX_TREE_INFORMATION_COLUMNS = 500  # the same in a ChowLiuTree, whose file it would dwarf
MAX_POSTERIOR_COLUMNS = 500  # for the posterior over trees, whose time is cubic in them
MAX_POSTERIOR_ROWS = 1e9  # by their weights, so that its scores keep five decimals
MAX_JOINT_CELLS = 10**7  # in the answer to one query
MAX_WORKING_CELLS = 2**28  # in one model's tables, or one step of a query
MAX_STAR_CELLS = MAX_WORKING_CELLS // 8  # in AODE, which holds several arrays of that size
MAX_HIDDEN_CELLS = MAX_WORKING_CELLS // 8  # in hidden trees, whose fit holds several copies
TRIAL_CELLS = 2**26  # in a mixture whose size is chosen, since several are held at once
MAX_RULE_COLUMNS = 150  # among which rules are sought
MAX_RULE_ROWS = 100_000  # that check the rules; of a longer table, so many are drawn
MAX_WEIGHT = 1e100  # of a row, so that sums and products of counts stay finite
MIN_WEIGHT = 1e-300  # of the heaviest row, so that its shares do not all round to zero

# Peak bytes for a cell of the tables, as benchmarks/limits.py measures them: in a tree that is
# counted once, in one under EM, in one under EM with gaps, and in one that is finished.
BYTES_COUNTED, BYTES_IN_EM, BYTES_WITH_GAPS, BYTES_KEPT = 64, 112, 168, 24
_SURELY_AVAILABLE = 10**9  # bytes


def check_indicators(n_indicators: int, size: str) -> None:
    """Refuse too many states for a table of the counts of all pairs. `size` opens the message."""
    if n_indicators > MAX_INDICATORS:
        raise InputError(
            f"{size} states in total, past the limit for counting all pairs ({MAX_INDICATORS:,}, "
            "not counting each column's first state). ",
            DROP_COLUMNS,
            Advice(
                ", merge rare labels, or fit complete 0/1 data from a scipy.sparse matrix with "
                "ChowLiuTree, ChowLiuStructure or an unshared TreeMixture.",
                ", or merge rare labels.",
            ),
        )


def _tree_cells(arities: np.ndarray) -> int:
    """The most CPT cells that one tree can have: those of a star on the column with most states."""
    widest = int(arities.max())
    return widest * (int(arities.sum()) - widest + 1)


def most_trees(arities: np.ndarray, cells: int) -> int:
    return cells // _tree_cells(arities)


def check_trees(arities: np.ndarray, n_trees: int, way_out: str) -> None:
    """Refuse trees whose tables may not fit."""
    cells = n_trees * _tree_cells(arities)
    if cells > MAX_WORKING_CELLS:
        raise InputError(
            f"The tables of {n_trees:,} trees may need {cells:,} cells, past the limit of "
            f"{MAX_WORKING_CELLS:,}. {way_out}, drop columns, or merge rare labels."
        )


def check_memory(arities: np.ndarray, n_bytes: int, way_out: str) -> None:
    """Refuse at once a fit that takes `n_bytes` for each cell of a tree, if memory is short.

    The limit on cells is the same everywhere, and allows more than a small machine has.
    """
    needed = n_bytes * _tree_cells(arities)
    if needed < _SURELY_AVAILABLE:
        return
    try:
        mmap.mmap(-1, needed).close()  # only reserved: its pages are never touched
    except (OSError, OverflowError):
        raise InputError(
            f"The fit may need {needed / 1e9:,.1f} GB of memory, more than this system grants. "
            f"{way_out}, drop columns, or merge rare labels."
        ) from None
