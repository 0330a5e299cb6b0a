"""Phrases that messages share."""

from collections.abc import Iterable
from itertools import islice


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def first_few(items: Iterable[str], most: int) -> str:
    shown = list(islice(items, most + 1))
    return ", ".join(shown if len(shown) <= most else [*shown[:most], "..."])
