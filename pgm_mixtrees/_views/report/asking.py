"""The model as data for the page, whose script answers the reader's questions from it."""

import json
import zlib
from base64 import b64encode
from typing import Any

import numpy as np

from ..._data.columns import Column
from ..._data.scales import Scale
from ..._data.units import DAY
from ..._fitted.probability import FEW_ROWS, NO_ROWS
from ..._model.marginals import without_edges
from ..._model.mixture import Mixture
from ..._model.rounding import STEPS_PER_HALVING, packed
from ..words import ShownVariable, bins_in_words
from .subject import Subject

MAX_EMBEDDED_BYTES = 20 * 10**6  # of tables as text, which mail still carries
MAX_EMBEDDED_CELLS = 10**7  # which a browser holds in 80 MB
MAX_EMBEDDED_COLUMNS = 1000
MAX_ASKED_GROUPS = 12


def _deflated(data: bytes) -> str:
    deflater = zlib.compressobj(strategy=zlib.Z_FILTERED)  # made for small differences
    return b64encode(deflater.compress(data) + deflater.flush()).decode()


def _text(array: np.ndarray, dtype: str) -> str:
    return _deflated(array.astype(dtype).tobytes())


def _tables(mixture: Mixture) -> dict[str, str]:
    """The CPTs as compressed text: in their packed form if they are rounded, else as floats."""
    stored = packed(mixture)
    if stored is None:
        return {"values": _text(mixture.tables, "<f8")}
    return {
        "differences": _text(stored.differences, "u1"),
        "references": _text(stored.references, "<i4"),
        "positions": _text(stored.positions, "<i4"),
        "values": _text(stored.values, "<f8"),
    }


def _answering(subject: Subject) -> Mixture:
    """The mixture that the page queries: a classifier's predicting networks, else the joint fit."""
    fitted = subject.fitted.exact
    return (fitted.predicting if fitted.classes else fitted).mixture


def _tables_if_small(subject: Subject) -> dict[str, str] | None:
    mixture, n_columns = _answering(subject), len(subject.fitted.schema.names)
    if len(mixture.tables) > MAX_EMBEDDED_CELLS or n_columns > MAX_EMBEDDED_COLUMNS:
        return None
    tables = _tables(mixture)
    return tables if sum(map(len, tables.values())) <= MAX_EMBEDDED_BYTES else None


def _field(scale: Scale) -> str:
    """The kind of input, out of those in `numbers.js`."""
    noun = scale.unit.noun
    if noun == "date":
        return "moment" if not scale.step or scale.step % DAY or scale.origin % DAY else "date"
    if noun == "duration":
        return "days" if scale.span[1] > 2 * DAY else "minutes"
    return noun


def _scale(column: Column) -> dict[str, Any] | None:
    scale = column.scale
    if scale is None:
        return None
    arrays = {"cuts": np.array(column.cuts), "lows": scale.lows, "highs": scale.highs}
    arrays |= {
        "means": scale.means,
        "isOrdinary": scale.ordinary_states,
        "commonWild": scale.common_wild_states,
    }
    parts = "states", "shares", "origins", "steps", "starts", "ends"
    pieces = {part: getattr(scale.pieces, part).tolist() for part in parts}
    lists = {name: np.nan_to_num(values).tolist() for name, values in arrays.items()}
    return {
        **lists,
        "pieces": _deflated(json.dumps(pieces).encode()),
        "step": scale.step,
        "decimals": scale.decimals,
        "span": [float(end) for end in scale.span],
        "wildValues": list(map(float, scale.wild)),
        "stateLabels": bins_in_words(column),
        "field": _field(scale),
        "gapState": column.gap_state,
    }


def _variable(position: int, variable: ShownVariable) -> dict[str, Any]:
    return {
        "node": position,
        "name": variable.name,
        "labels": variable.labels,
        "places": variable.places.tolist(),
        "idle": variable.idle,
        "scale": _scale(variable.column),
    }


def embedded(subject: Subject) -> dict[str, Any]:
    """What `asking.js` reads. A model that is too large gives only its base rates."""
    mixture, tables = _answering(subject), _tables_if_small(subject)
    too_large = tables is None
    if too_large:
        mixture = without_edges(subject.fitted.mixture)
    variables = list(map(_variable, range(len(subject.variables)), subject.variables))
    target = [variables.pop()] if subject.fitted.predicts else []
    few_groups = subject.has_groups and 1 < len(mixture) <= MAX_ASKED_GROUPS
    return {
        "variables": target + variables[:MAX_EMBEDDED_COLUMNS],
        "hasTarget": bool(target),
        "groups": subject.component_names if few_groups else [],
        "answers": not too_large,
        "rows": subject.training_summary and subject.training_summary.total,
        "noRows": NO_ROWS,
        "fewRows": FEW_ROWS,
        "classOnly": subject.fitted.is_conditional,
        "mixture": {
            "arities": mixture.arities.tolist(),
            "weights": mixture.weights.tolist(),
            "parents": _text(mixture.forests.parents, "<i4"),
            "order": _text(mixture.forests.order, "<i4"),
            "stepsPerHalving": STEPS_PER_HALVING,
            "stored": tables or _tables(mixture),
        },
    }
