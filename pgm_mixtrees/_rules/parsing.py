"""From the text of a rule to the rule. The text is split into words, and is never evaluated."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NoReturn, TypeVar

import numpy as np

from .._wording import InputError, listed
from .calendar import Calendar
from .formula import Formula
from .implication import Condition, implication
from .lookup import Lookup
from .order import Order
from .parts import PARTS, WEEKDAYS, DatePart
from .rule import Rule
from .sums import Factor, Sum, Term
from .variables import BARE_NAME, KEYWORDS, Variable, quoted

T = TypeVar("T")

_NUMBER = r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_CLOCK = r"([0-9][0-9]?):([03]0)"
_TOKEN = re.compile(
    rf"""`(?:[^`]|``)*`|'(?:[^']|'')*'|"(?:[^"]|"")*"|#[0-9]+|{_CLOCK}|{_NUMBER}|{BARE_NAME}"""
    r"|[<>=!]=|\*\*|\.\.|\S"
)
_SPELLINGS = {"==": "=", "≤": "<=", "≥": ">=", "≠": "!=", "**": "^", "×": "*", "−": "-"}
_RELATIONS = "=", "<=", ">=", "<", ">"


def _unquoted(token: str) -> str:
    is_quoted = len(token) > 1 and token[0] in "`'\""
    return token[1:-1].replace(2 * token[0], token[0]) if is_quoted else token


class _Parser:
    def __init__(self, text: str, variables: Sequence[Variable]) -> None:
        self.text, self.variables, self.place = text, variables, 0
        matches = list(_TOKEN.finditer(text))
        self.tokens = [_SPELLINGS.get(match[0], match[0]) for match in matches]
        self.starts = [match.start() for match in matches]

    def peek(self, ahead: int = 0) -> str:
        return "".join(self.tokens[self.place + ahead :][:1])

    def refuse(self, reason: str) -> NoReturn:
        is_over = self.place >= len(self.tokens)
        where = "its end" if is_over else f"character {self.starts[self.place] + 1}"
        raise InputError(f"The rule {self.text!r} cannot be read at {where}: {reason}.")

    def takes(self, *words: str) -> str:
        """The next token, which is then passed, if it is one of these."""
        token = self.peek() if self.peek() in words else ""
        self.place += bool(token)
        return token

    def expect(self, *words: str) -> str:
        return self.takes(*words) or self.refuse(f"expected {' or '.join(map(repr, words))}")

    def passed(self, result: T) -> T:
        self.place += 1
        return result

    def several(self, item: Callable[[], T]) -> list[T]:
        self.expect("(")
        items = [item()]
        while self.expect(",", ")") == ",":
            items.append(item())
        return items

    def number(self) -> float:
        sign = -1 if self.takes("-") else 1
        if not re.fullmatch(_NUMBER, self.peek()) or not np.isfinite(float(self.peek())):
            self.refuse("expected a number")
        return self.passed(sign * float(self.peek()))

    def variable(self) -> Variable:
        token = self.peek()
        if token in KEYWORDS or not re.fullmatch(rf"(?s)`.*`|#\d+|{BARE_NAME}", token):
            self.refuse("expected a column. A name that is not one plain word goes in `backticks`")
        for variable in self.variables:
            if variable.text in (token, _unquoted(token), quoted(token, "`")):
                return self.passed(variable)
        self.refuse(
            f"{_unquoted(token)!r} is no column of the model. A name that is not one plain word "
            f"goes in `backticks`. The columns are {listed((v.name for v in self.variables), 30)}"
        )

    def variable_that(self, fits: Callable[[Variable], bool], wanted: str) -> Variable:
        if not fits(variable := self.variable()):
            self.place -= 1
            self.refuse(f"{variable.name!r} does not hold {wanted}")
        return variable

    def amount(self) -> Variable:
        return self.variable_that(lambda variable: variable.is_amount, "numbers or times")

    def value(self, variable: Variable) -> float:
        if variable.noun == "number":
            return self.number()
        if variable.unit:
            if np.isnan(position := variable.unit.position(_unquoted(self.peek()))):
                self.refuse(f"expected a {variable.noun} in quotes")
            return self.passed(position / variable.size)
        token = self.takes("-") + self.peek()
        texts = [variable.value_text(code) for code in variable.points]
        for text in token, quoted(_unquoted(token), "'"):
            if text in texts:
                return self.passed(float(texts.index(text)))
        labels = listed(variable.column.labels, 30)
        self.refuse(f"{_unquoted(token)!r} is no label of {variable.name!r}, which has {labels}")

    def condition(self) -> Condition:
        variable, word = self.variable(), self.expect("=", "!=", "in", "not", "is")
        if word == "is":
            is_negated = bool(self.takes("not"))
            self.expect("missing")
            return Condition(variable, (), is_negated)
        if word in ("=", "!="):
            return Condition(variable, (self.value(variable),), word == "!=")
        if word == "not":
            self.expect("in")
        return Condition(variable, tuple(self.several(lambda: self.value(variable))), word == "not")

    def factor(self, sign: int) -> Factor:
        shift = None
        if self.peek(1) == "(":
            self.expect("log")
            self.expect("(")
            variable, shift = self.amount(), self.number() if self.takes("+") else 0.0
            self.expect(")")
        else:
            variable = self.amount()
        power = self.number() if self.takes("^") else 1.0
        return Factor(variable, sign * power, shift) if power else self.refuse("a power is 0")

    def term(self, coefficient: float) -> Term:
        factors, operator = [], "*"
        while operator:
            if not re.fullmatch(_NUMBER, self.peek()):
                factors.append(self.factor(1 if operator == "*" else -1))
            elif operator == "*":
                coefficient *= self.number()
            else:
                coefficient /= self.number() or self.refuse("it divides by 0")
            operator = self.takes("*", "/")
        return Term(coefficient, tuple(factors))

    def sum(self) -> Sum:
        terms, sign = [], self.takes("-") or "+"
        while sign:
            terms.append(self.term(1.0 if sign == "+" else -1.0))
            sign = self.takes("+", "-")
        return Sum(tuple(terms))

    def comparisons(self) -> list[Rule]:
        """One for each relation of a chain such as low <= mean <= high."""
        sides, relations = [self.sum()], [self.expect(*_RELATIONS)]
        while relations[-1]:
            sides.append(self.sum())
            relations.append(self.takes(*_RELATIONS))
        rules: list[Rule] = []
        for (left, right), relation in zip(pairwise(sides), relations):
            if not (left.variables or right.variables):
                raise InputError(f"The rule {self.text!r} names no column.")
            ordered = (left, right) if ">" in relation else (right, left)
            is_strict = "=" not in relation
            rules.append(Formula(left, right) if relation == "=" else Order(*ordered, is_strict))
        return rules

    def part_value(self, part: DatePart) -> int:
        if part.name == "weekday":
            return WEEKDAYS.index(self.expect(*WEEKDAYS))
        if part.name != "time":
            return int(self.expect(*map(str, part.values)))
        clock = re.fullmatch(_CLOCK, self.peek())
        if not clock or (slot := 2 * int(clock[1]) + (clock[2] == "30")) > len(part.values):
            self.refuse("expected a full or half hour, such as 09:30")
        return self.passed(slot)

    def part_range(self, part: DatePart) -> list[int]:
        """It may run over the end of the cycle, as in Sat..Mon. A range of times omits its end."""
        first = last = self.part_value(part)
        if self.expect("..") if part.name == "time" else self.takes(".."):
            last = self.part_value(part) - (part.name == "time")
        start, size = part.values.start, len(part.values)
        return [(first - start + i) % size + start for i in range((last - first) % size + 1)]

    def of_part(self) -> Rule:
        part = PARTS[self.passed(self.peek())]
        self.expect("(")
        variable = self.variable_that(lambda variable: variable.noun == "date", "dates")
        self.expect(")")
        word = self.expect("gives", "in", "keeps") if part.values else self.expect("gives")
        if word == "gives":
            return Lookup(variable, self.variable(), part.name)
        if word == "keeps":
            self.expect("its")
            self.expect("shares")
            return Calendar(variable, part.name, tuple(part.values))
        allowed = {value for some in self.several(lambda: self.part_range(part)) for value in some}
        return Calendar(variable, part.name, tuple(sorted(allowed)))

    def rules(self) -> list[Rule]:
        if self.takes("if"):
            condition = self.condition()
            self.expect("then")
            return [implication(condition, self.condition())]
        if self.peek() in PARTS and self.peek(1) == "(":
            return [self.of_part()]
        if self.peek(1) == "gives":
            source = self.variable()
            self.expect("gives")
            return [Lookup(source, self.variable_that(lambda v: v is not source, "another column"))]
        return self.comparisons()


def parse(text: str, variables: Sequence[Variable]) -> list[Rule]:
    """The rules that a text states, which have learned nothing yet."""
    parser = _Parser(text, variables)
    rules = parser.rules()
    if parser.peek():
        parser.refuse("expected its end")
    return rules
