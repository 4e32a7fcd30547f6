"""How a model's first file was read, so that later files and new values are spelled alike."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .amounts import Amounts
from .conventions import Notation
from .dates import DateFormat
from .times import Times

_NOTATIONS = {"amounts": Amounts, "dates": DateFormat, "times": Times}


@dataclass(frozen=True)
class FirstFile:
    """How the training file was read. Its fields, and a notation's, are keys in model files."""

    na: tuple[str, ...] = ()  # as given; none stands for the usual markers
    ignore_case: bool = False
    decimal: str | None = None  # of its plain numbers
    header_rows: int = 1
    notations: Mapping[Hashable, Notation] = field(default_factory=dict)

    def state(self) -> dict[str, Any]:
        """As plain data, for the fitted record."""
        state = dict(vars(self))
        notations = state.pop("notations")
        for key, kind in _NOTATIONS.items():
            state[key] = {
                name: dict(vars(n)) for name, n in notations.items() if isinstance(n, kind)
            }
        return state

    @classmethod
    def of_state(cls, state: Mapping[str, Any] | None) -> FirstFile:
        """Rebuild it from plain data. A model that was fitted in Python gets the defaults."""
        fields = dict(state or {})
        notations = {
            name: kind(**notation)
            for key, kind in _NOTATIONS.items()
            for name, notation in fields.pop(key, {}).items()
        }
        return cls(**fields, notations=notations)
