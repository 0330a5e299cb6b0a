"""Tables, orderings and reports of 150 million rows, beside the runs that made them."""

from collections.abc import Iterator

from benchmarks.timing import whole_command

_SPEC = """
model = "checkerboard"
participants = {participants}
sweep.r = {{ from = 1, to = 2, steps = {r} }}
sweep.c = {{ from = 0.01, to = 1, steps = {c}, scale = "log" }}
claims.human_order = "accuracy[prototype] > accuracy[far]"
"""
_COMMANDS = "table", "orderings", "report"


def lines() -> Iterator[str]:
    yield f"\n| 150 million rows | run | {' | '.join(_COMMANDS)} |\n|---|--:|--:|--:|--:|"
    whole_command(_SPEC.format(participants=100, r=2, c=2), *_COMMANDS)  # compiles
    for participants, r, c in ((500_000, 10, 10), (5000, 100, 100), (50, 1000, 1000)):
        found = whole_command(_SPEC.format(participants=participants, r=r, c=c), *_COMMANDS)
        cells = " | ".join(f"{seconds:.1f} s, {megabytes:.0f} MB" for seconds, megabytes in found)
        yield f"| {participants:,} participants × {r * c:,} points | {cells} |"
