"""Scoring and counting rows that have no missing cell.

Neighbouring nodes are taken in groups whose joint states fit one small table. A row's index into
it is a few vectorised multiply-adds, so one lookup serves several edges.
"""

from __future__ import annotations

import numpy as np

from .compiling import helper, kernel


@helper
def _next_group(
    codes: np.ndarray,
    arities: np.ndarray,
    parents: np.ndarray,
    order: np.ndarray,
    position: int,
    members: np.ndarray,
    index: np.ndarray,
) -> tuple[int, int]:
    """Gather nodes from ``order[position]`` on, and give each row its index into their table.

    A member is (column, its stride, its parent's stride, its parent's arity). The last is 0 for a
    column that is present only as a parent. Returns the next position and the number of members.
    """
    limit = min(256, len(index) // 8)  # filling a table must cost less than reading it
    count, size = 0, 1
    while position < len(order) and count + 2 <= len(members):
        v = order[position]
        u = parents[v]
        height, stride = (arities[u], 0) if u >= 0 else (1, 1)
        for m in range(count):
            if members[m, 0] == u:
                stride = members[m, 1]
        if count and size * arities[v] * (1 if stride else height) > limit:
            break
        if not stride:
            members[count, 0], members[count, 1], members[count, 3] = u, size, 0
            stride = size
            size *= height
            count += 1
        members[count, 0], members[count, 1] = v, size
        members[count, 2], members[count, 3] = (stride if u >= 0 else size), height
        size *= arities[v]
        count += 1
        position += 1
    for m in range(count):
        column, step, kept = codes[members[m, 0]], np.uint32(members[m, 1]), np.uint32(-min(m, 1))
        for row in range(len(index)):
            # A missing cell reads as state 0; the caller discards such rows.
            index[row] = (index[row] & kept) + step * np.uint32(max(column[row], 0))
    return position, count


@kernel
def sweep(
    codes: np.ndarray,
    arities: np.ndarray,
    parents: np.ndarray,
    order: np.ndarray,
    offsets: np.ndarray,
    table: np.ndarray,
    by_cell: np.ndarray,
    by_row: np.ndarray,
    counting: bool,
) -> None:
    """Add each row's log-probabilities `by_cell` to `by_row`, of shape (forests, rows).

    With `counting`, go the other way: add the weights `by_row` to the cells that each row is in.
    """
    members, index = np.empty((24, 4), np.int64), np.empty(codes.shape[1], np.uint32)
    for k in range(len(parents)):
        values, position = by_row[k], np.int64(0)
        while position < len(arities):
            position, count = _next_group(
                codes, arities, parents[k], order[k], position, members, index
            )
            table[0] = 0.0
            if counting:
                for cell in range(members[count - 1, 1] * arities[members[count - 1, 0]]):
                    table[cell] = 0.0
                for row in range(len(index)):
                    table[index[row]] += values[row]
            # Scoring widens the table member by member; counting folds it back.
            for step in range(count):
                m = count - 1 - step if counting else step
                v, size, stride, height = members[m, 0], members[m, 1], members[m, 2], members[m, 3]
                for x in range(arities[v] - 1, -1, -1):
                    a, run = 0, 0
                    for cell in range(size):
                        at = offsets[k, v] + a * arities[v] + x
                        if not counting:
                            table[x * size + cell] = table[cell] + (by_cell[at] if height else 0.0)
                        elif height:
                            by_cell[at] += table[x * size + cell]
                        run += 1
                        if run == stride and height:
                            a, run = (a + 1 if a + 1 < height else 0), 0
                if counting:
                    for x in range(1, arities[v]):
                        for cell in range(size):
                            table[cell] += table[x * size + cell]
            if not counting:
                for row in range(len(index)):
                    values[row] += table[index[row]]
