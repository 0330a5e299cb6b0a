"""Matched stimuli from any list of words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np

from cogsweep.simcore.errors import UserError

_MASK_CYCLES = 25
_TRIES = 30


class Pair(NamedTuple):
    """Two strings that differ only at one place, counted from 0."""

    first: str
    second: str
    place: int

    def with_context(self, string: str) -> "Pair":
        """The same two letters, among the other letters of another string."""
        head, tail = string[: self.place], string[self.place + 1 :]
        first, second = (head + own[self.place] + tail for own in (self.first, self.second))
        return Pair(first, second, self.place)


class Stimuli:
    """Draws stimuli from a lexicon. The same words and seed give the same stimuli."""

    def __init__(self, words: Sequence[str], seed: int = 0) -> None:
        self._words = dict.fromkeys(words)
        self._rng = np.random.default_rng(seed)
        self._frames: dict[tuple[str, str], list[str]] = defaultdict(list)
        for word in self._words:
            for place in range(len(word)):
                self._frames[word[:place], word[place + 1 :]].append(word)

    @cached_property
    def _triples(self) -> set[str]:
        return {triple for word in self._words for triple in _triples(word)}

    @cached_property
    def _uses(self) -> Counter[tuple[int, str]]:
        return Counter(use for word in self._words for use in enumerate(word))

    @cached_property
    def _letters(self) -> list[str]:
        return sorted({letter for _, letter in self._uses})

    def neighbours(self, string: str) -> int:
        """Coltheart's N: the words that differ from a string in exactly one letter."""
        found = -len(string) if string in self._words else 0
        for place in range(len(string)):
            found += len(self._frames.get((string[:place], string[place + 1 :]), ()))
        return found

    def minimal_pairs(self) -> Iterator[Pair]:
        """Every two words that differ in one letter, in random order."""
        pairs = [
            Pair(first, second, len(head))
            for (head, _), words in self._frames.items()
            for first, second in combinations(words, 2)
        ]
        return (pairs[index] for index in self._rng.permutation(len(pairs)))

    def pseudowords(self, pair: Pair) -> Pair | None:
        """The pair with one other letter changed, so that neither is a word.

        Every run of three letters, with the ends counted as letters, occurs in some word.
        """
        word = pair.first
        changed = (
            pair.with_context(word[:place] + letter + word[place + 1 :])
            for place in range(len(word))
            for letter in self._letters
        )
        legal = [
            new
            for new in changed
            if self._are_new(new) and self._triples.issuperset(_triples(new[0]) + _triples(new[1]))
        ]
        return legal[self._rng.integers(len(legal))] if legal else None

    def unrelated(self, pair: Pair) -> Pair | None:
        """The pair's two letters among letters that are rare in their positions."""
        places = range(len(pair.first))
        by_use = [sorted(self._letters, key=lambda x: self._uses[place, x]) for place in places]
        draws = self._rng.integers(max(1, len(self._letters) // 3), size=(_TRIES, len(places)))
        tried = (pair.with_context("".join(map(list.__getitem__, by_use, row))) for row in draws)
        return min(
            filter(self._are_new, tried),
            key=lambda new: self.neighbours(new.first) + self.neighbours(new.second),
            default=None,
        )

    def forced_choice(self, pairs: int) -> dict[str, list[Any]]:
        """Reicher's task, as the columns of a trials table.

        Each letter of each pair is shown in its word, a pseudoword, an unrelated string and alone.
        """
        matched = ((p, self.pseudowords(p), self.unrelated(p)) for p in self.minimal_pairs())
        complete = list(islice(((a, b, c) for a, b, c in matched if b and c), pairs))
        if len(complete) < pairs:
            raise UserError(
                f"the lexicon gives {len(complete)} minimal pairs with matched pseudowords, "
                f"not {pairs}; lower `items`, or use more words"
            )
        rows = []
        for number, (word, pseudoword, nonword) in enumerate(complete, start=1):
            alone = word.with_context("_" * len(word.first))
            contexts = {"word": word, "pseudoword": pseudoword, "nonword": nonword, "letter": alone}
            for context, (first, second, place) in contexts.items():
                for shown, other in ((first, second), (second, first)):
                    display = f"{shown} {'#' * len(shown)}:{_MASK_CYCLES}"
                    level = "off" if context == "letter" else "on"
                    rows.append(
                        (display, place + 1, shown[place], other[place], level, context, number)
                    )
        names = "display", "position", "target", "foil", "word_level", "context", "pair"
        return {name: [row[column] for row in rows] for column, name in enumerate(names)}

    def _are_new(self, pair: Pair) -> bool:
        return pair.first not in self._words and pair.second not in self._words


def _triples(word: str) -> list[str]:
    ended = f" {word} "
    return [ended[start : start + 3] for start in range(len(word))]
