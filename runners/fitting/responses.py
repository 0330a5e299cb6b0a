"""Each group's counts and studied items, and their arrays for a likelihood."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogsweep.simcore.arrays import Array, Floats, Ints
from cogsweep.simcore.block import count_within


@dataclass(frozen=True)
class Listing:
    """Rows in order of their group. `stimulus` points into `Responses.values`."""

    group: Ints
    stimulus: Ints
    # (rows, responses): counts, or the strengths with which an item is stored in each category.
    amounts: Floats

    def starts(self, groups: int) -> Ints:
        return np.searchsorted(self.group, np.arange(groups + 1))


@dataclass(frozen=True)
class Responses:
    """`values` is each distinct stimulus's features as given, and `features` as they are fitted."""

    names: list[str]
    groups: dict[str, Array]
    values: Floats
    features: Floats
    stimulus_labels: dict[str, Array]
    tested: Listing
    studied: Listing

    def __len__(self) -> int:
        return int(self.tested.group[-1]) + 1

    @cached_property
    def _starts(self) -> tuple[Ints, Ints]:
        return self.tested.starts(len(self)), self.studied.starts(len(self))

    @cached_property
    def shapes(self) -> Ints:
        """(groups, 2): the number of stimuli, and the most items in a category."""
        stored = np.zeros((len(self), len(self.names)), np.int64)
        np.add.at(stored, self.studied.group, self.studied.amounts > 0)
        return np.column_stack([np.diff(self._starts[0]), stored.max(axis=1)])

    def tested_rows(self, groups: Ints) -> Ints:
        """(groups, stimuli), for groups of one shape."""
        return self._starts[0][groups, None] + np.arange(self.shapes[groups[0], 0])

    def studied_cells(self, groups: Ints) -> tuple[Ints, Ints, Ints]:
        """For each stored item: the place of its group in `groups`, its category and its row."""
        owner, within = count_within(np.diff(self._starts[1])[groups])
        rows = self._starts[1][groups][owner] + within
        item, category = np.nonzero(self.studied.amounts[rows])
        order = np.lexsort((category, owner[item]))
        return owner[item][order], category[order], rows[item][order]

    def arrays(self, groups: Ints) -> tuple[Floats, Floats, Floats]:
        """The features, counts and memory of groups of one shape, as `Problems` lays them out."""
        rows, responses = self.tested_rows(groups), len(self.names)
        owner, category, stored = self.studied_cells(groups)
        sizes = np.bincount(owner * responses + category, minlength=len(groups) * responses)
        items = np.column_stack(
            [self.features[self.studied.stimulus[stored]], self.studied.amounts[stored, category]]
        )
        memory = np.zeros((len(sizes), self.shapes[groups[0], 1], items.shape[1]))
        # Spare places repeat an item with no strength, so that none is nearer than a real one.
        memory[sizes > 0, :, :-1] = items[(np.cumsum(sizes) - sizes)[sizes > 0], None, :-1]
        memory[count_within(sizes)] = items
        memory = memory.reshape(len(groups), responses, *memory.shape[1:])
        return self.features[self.tested.stimulus[rows]], self.tested.amounts[rows], memory
