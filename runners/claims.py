"""Parses claims such as `rt[color, conflict] - rt[color, control] > 100` into weighted sums."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from cogsweep.simcore.errors import UserError, located, unknown

_LONGEST = 2000
_DEEPEST = 20
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2})?"
_QUOTED = r"\"[^\"]*\"|'[^']*'"
_LABEL = re.compile(rf"\s*({_QUOTED}|[^,\]]*?)\s*[,\]]")
_TOKEN = re.compile(rf"{_NUMBER}|\w+(?:\s*\[(?>{_LABEL.pattern})+?(?<=\]))?|[<>=!]=|\S")


class Term(NamedTuple):
    """A measure in a group of conditions, and among some people if a claim compares groups."""

    measure: str
    condition: int
    people: str | None = None


# A weight for each term. The key None holds the constant.
_Sum = dict[Term | None, float]


@dataclass(frozen=True)
class Comparison:
    """One `>` or `<` of a claim, rearranged to: constant + the weighted measures > 0."""

    claim: str
    text: str
    weights: dict[Term, float]
    constant: float


def parse_claims(
    claims: dict[str, str], measures: list[str], labels: Mapping[str, list[str]], groups: list[str]
) -> tuple[Comparison, ...]:
    """`labels` has each condition's label in each factor, and `groups` each of the [[points]]'."""
    comparisons: list[Comparison] = []
    for name, text in claims.items():
        with located(f"[claims] {name}"):
            if len(text) > _LONGEST or text.count("(") > _DEEPEST:
                raise UserError("this claim is too long; split it into several")
            comparisons += _Parser(text, measures, labels, groups).comparisons(name)
    return tuple(comparisons)


class _Parser:
    def __init__(
        self, text: str, measures: list[str], labels: Mapping[str, list[str]], groups: list[str]
    ) -> None:
        self.text, self.measures, self.groups = text, measures, groups
        self.labels = labels
        self.tokens = list(_TOKEN.finditer(text))
        self.place = 0

    def comparisons(self, claim: str) -> list[Comparison]:
        found = self._chain(claim)
        while self._take("and"):
            found += self._chain(claim)
        if self._next():
            raise self._unexpected("'>', '<', '+', '-' or 'and'")
        return found

    def _chain(self, claim: str) -> list[Comparison]:
        sides, signs = [self._side()], []
        while sign := self._take(">", "<"):
            signs.append(sign)
            sides.append(self._side())
        if not signs:
            raise self._unexpected("'>' or '<'")
        found = []
        for sign, ((left, before), (right, after)) in zip(signs, pairwise(sides), strict=True):
            total = (
                _combine((1, left), (-1, right))
                if sign == ">"
                else _combine((-1, left), (1, right))
            )
            weights = {key: weight for key, weight in total.items() if key and weight}
            if not weights:
                raise UserError(f"{before} {sign} {after} does not depend on any measure")
            if len({term.people is None for term in weights}) > 1:
                raise UserError("name a group in every measure of a comparison, or in none")
            found.append(Comparison(claim, f"{before} {sign} {after}", weights, total[None]))
        return found

    def _side(self) -> tuple[_Sum, str]:
        first, total = self.place, self._sum()
        return total, self.text[self.tokens[first].start() : self.tokens[self.place - 1].end()]

    def _sum(self) -> _Sum:
        terms = [(1.0, self._term())]
        while sign := self._take("+", "-"):
            terms.append((-1.0 if sign == "-" else 1.0, self._term()))
        return _combine(*terms)

    def _term(self) -> _Sum:
        term = self._signed()
        while sign := self._take("*", "/"):
            factor = self._signed()
            if sign == "*" and set(term) == {None}:
                term, factor = factor, term
            if set(factor) != {None} or (sign == "/" and not factor[None]):
                raise UserError("a measure can be multiplied or divided only by a non-zero number")
            term = _combine((factor[None] if sign == "*" else 1 / factor[None], term))
        return term

    def _signed(self) -> _Sum:
        return _combine((-1.0 if self._take("-") else 1.0, self._atom()))

    def _atom(self) -> _Sum:
        if self._take("("):
            inner = self._sum()
            if not self._take(")"):
                raise self._unexpected("')'")
            return inner
        token = self._next()
        if re.fullmatch(_NUMBER, token):
            return {None: float(self._take(token))}
        if not re.match(r"\w", token):
            raise self._unexpected("a measure or a number")
        measure, _, labels = self._take(token).partition("[")
        if (measure := measure.strip()) not in self.measures:
            raise unknown("numeric measure", measure, self.measures)
        given = [
            label[1:-1] if re.fullmatch(_QUOTED, label) else label
            for label in _LABEL.findall(labels)
        ]
        people = given.pop(0) if self.groups and len(given) == len(self.labels) + 1 else None
        if people is not None and people not in self.groups:
            raise unknown("group", people, self.groups)
        if self.groups.count(people or "") > 1 and people is not None:
            raise UserError(
                f"the group {people!r} has several [[points]], so it is unclear which to compare; "
                "give each group one, and put what they share under [sweep]"
            )
        return {Term(measure, self._condition(measure, given), people): 1.0}

    def _condition(self, measure: str, given: list[str]) -> int:
        groups = list(zip(*self.labels.values(), strict=True)) or [()]
        if not given and len(groups) == 1:
            return 0
        if len(given) != len(self.labels):
            raise UserError(
                f"write {measure}[{', '.join(self.labels)}], "
                f"such as {measure}[{', '.join(groups[0])}]"
            )
        for label, (name, known) in zip(given, self.labels.items(), strict=True):
            if label not in known:
                raise unknown(name, label, known)
        if tuple(given) not in groups:
            raise UserError(f"no condition is [{', '.join(given)}]")
        return groups.index(tuple(given))

    def _next(self) -> str:
        return self.tokens[self.place].group() if self.place < len(self.tokens) else ""

    def _take(self, *options: str) -> str:
        token = self._next()
        if token not in options:
            return ""
        self.place += 1
        return token

    def _unexpected(self, wanted: str) -> UserError:
        found = repr(self._next()) if self._next() else "the end"
        return UserError(f"expected {wanted} but found {found} in {self.text!r}")


def _combine(*terms: tuple[float, _Sum]) -> _Sum:
    total: _Sum = defaultdict(float)
    for factor, term in terms:
        for key, weight in term.items():
            total[key] += factor * weight
    return total
