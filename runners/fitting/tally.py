"""Counts each group's responses to each stimulus, and finds the items that it studied."""

import numpy as np

from cogsweep.runners.codes import combined, having, present
from cogsweep.runners.fitting import labels
from cogsweep.runners.fitting.files import NO_RESPONSE, DataRows, read_rows, refuse_unmatched
from cogsweep.runners.fitting.responses import Listing, Responses
from cogsweep.runners.fitting.spec import DataSpec, FitSpec
from cogsweep.simcore.arrays import Array, Flags, Floats, Ints
from cogsweep.simcore.block import Labels
from cogsweep.simcore.choosing.stimuli import NO_CATEGORY
from cogsweep.simcore.errors import UserError, located, unknown
from cogsweep.simcore.table import fold
from cogsweep.simcore.wording import first_few

_MOST_RESPONSES = 100
_MOST_CELLS = 50_000_000
_MOST_STORED = 10_000
_LARGEST_FEATURE, _LARGEST_COUNT = 1e100, 1e12


def read_responses(spec: FitSpec, has_memory: bool) -> tuple[Responses, DataRows]:
    data = spec.data
    category = data.category or "category"
    columns = [*data.by, *data.features, *data.where, *labels.counterbalancing(data.labels)]
    columns += [*filter(None, (data.response, data.stimulus)), *data.counts.values()]
    columns += [category, *data.train] if has_memory else []
    rows = read_rows(data, spec.origin.folder, columns)
    kept = labels.selected(rows, data.where)
    names, tally, kept = (_counts if data.counts else _trials)(rows, data, kept)

    is_studied = np.zeros(len(rows), bool)
    if has_memory:
        categories = rows.labels(category)
        known = {*names, *labels.label_names(data.labels)}
        is_studied = having(categories, lambda x: x in known or x.casefold() not in NO_CATEGORY)
        dropped = {old for old, new in labels.label_names(data.labels).items() if new == {""}}
        is_studied &= ~having(categories, dropped.__contains__)
        with located("train"):
            is_studied &= labels.chosen(rows, data.train)
    join = data.stimulus or "stimulus"
    refuse_unmatched(rows, join, kept | is_studied)
    values = np.column_stack([rows.numbers(name, kept | is_studied) for name in data.features])
    kept = _with_features(rows, data, values, kept)
    is_partial = np.isnan(values).any(axis=1) & (~np.isnan(values)).any(axis=1)
    rows.refuse(
        is_studied & is_partial, "this studied item lacks a feature, so it cannot be stored"
    )
    is_studied = rows.leave_out(is_studied, np.isnan(values[:, 0]), "from memory, with no stimulus")
    if not kept.any():
        raise UserError(f"no rows are left to fit. {' '.join(rows.notes)}")
    _check_features(rows, data, values, kept | is_studied)
    group, groups = labels.groups_of(rows, data.by, kept)
    is_studied &= group >= 0

    used = np.flatnonzero(kept | is_studied)
    is_named = bool(data.stimulus or rows.stimuli) and fold(join) not in map(fold, data.features)
    named = {join: rows.labels(join)} if is_named else {}
    stimulus = np.full(len(rows), -1)
    stimulus[used], first = combined([*values[used].T, *(x.codes[used] for x in named.values())])
    values = values[used[first]] + 0.0

    names, tally = _responses_given(names, tally, kept)
    tested = _listing(group, stimulus, kept, tally, len(names))
    _note_responses(rows, names, tested)
    stored = np.zeros(len(rows), np.int64)
    if has_memory:
        stored = _categories(rows, categories, data, names, is_studied)
    studied = _listing(group, stimulus, is_studied, stored, len(names))
    # A stimulus is stored once. If its feedback varied, its categories share that one strength.
    studied.amounts[:] /= studied.amounts.sum(axis=1, keepdims=True)
    features, in_logs = values.copy(), [name in data.log for name in data.features]
    features[:, in_logs] = np.log(values[:, in_logs])
    stimulus_labels = {name: x.decode()[used[first]] for name, x in named.items()}
    found = Responses(names, groups, values, features, stimulus_labels, tested, studied)
    if has_memory:
        _note_memory(rows, found)
    return found, rows


def _trials(rows: DataRows, data: DataSpec, kept: Flags) -> tuple[list[str], Array, Flags]:
    """The responses' names, each row's response, and the rows that have one."""
    given, names = rows.labels(data.response or ""), labels.label_names(data.labels)
    is_blank = having(given, lambda label: label in NO_RESPONSE and label not in names)
    kept = rows.leave_out(kept, is_blank, "with no response")
    renames = [old for old, new in names.items() if new != {""}]
    if renames and not set(renames) & set(given.labels):
        raise UserError(f"labels: {unknown('response', renames[0], present(given, kept))}")
    final = labels.renamed(rows, given, data.labels, kept)
    kept = rows.leave_out(kept, having(final, "".__eq__), "whose response `labels` drops")
    _refuse_twins(present(given, kept), names)
    return list(final.labels), final.codes, kept


def _refuse_twins(found: list[str], names: dict[str, set[str]]) -> None:
    """`s` and `S` may be one key or two phonemes, until `labels` merges them or keeps them."""
    spellings: dict[str, list[str]] = {}
    for label in found:
        spellings.setdefault(label.casefold(), []).append(label)
    for twins in (twins for twins in spellings.values() if len(twins) > 1):
        unnamed, named = [x for x in twins if x not in names], [x for x in twins if x in names]
        becomes = {name for label in named for name in names[label]}
        # One may go unmentioned, unless its twin is renamed to something else altogether.
        if len(unnamed) > 1 or (unnamed and not becomes & set(twins)):
            label = unnamed[0]
            other = next(x for x in twins if x != label)
            raise UserError(
                f"the responses {label!r} and {other!r} differ only in letter case. Under labels, "
                f'merge them with "{label}" = "{min(becomes or {other})}", or keep them apart with '
                f'"{label}" = "{label}"'
            )


def _counts(rows: DataRows, data: DataSpec, kept: Flags) -> tuple[list[str], Array, Flags]:
    """The responses' names, each row's counts, and the rows that have any."""
    if len(set(map(fold, data.counts.values()))) < len(data.counts):
        raise UserError("counts: each response needs a column of its own")
    columns = {response: rows.numbers(name, kept) for response, name in data.counts.items()}
    for name, numbers in zip(data.counts.values(), columns.values(), strict=True):
        is_wrong = (numbers < 0) | (numbers > _LARGEST_COUNT) | (numbers > np.floor(numbers))
        rows.refuse(kept & is_wrong, f"{name} must be a count: a whole number, not a proportion")
    table = np.column_stack(list(columns.values()))
    kept = rows.leave_out(kept, np.nansum(table, axis=1) == 0, "with no responses")
    for name, numbers in zip(data.counts.values(), columns.values(), strict=True):
        rows.refuse(kept & np.isnan(numbers), f"{name} is missing; write 0, or empty the whole row")
    finals = [
        labels.renamed(rows, Labels(np.zeros(len(rows), np.int64), [response]), data.labels, kept)
        for response in columns
    ]
    names = list(dict.fromkeys(name for final in finals for name in present(final, kept) if name))
    counts = np.zeros((len(rows), len(names) + 1))
    for final, numbers in zip(finals, np.nan_to_num(table).T, strict=True):
        places = np.array([names.index(x) if x in names else -1 for x in final.labels])
        counts[np.arange(len(rows)), places[final.codes]] += numbers
    counts = counts[:, :-1]
    return (
        names,
        counts,
        rows.leave_out(kept, counts.sum(axis=1) == 0, "whose responses `labels` drops"),
    )


def _with_features(rows: DataRows, data: DataSpec, values: Floats, kept: Flags) -> Flags:
    is_missing = np.isnan(values)
    if len(data.features) > 1:
        kept = rows.leave_out(kept, is_missing.mean(axis=1) == 1, "with no stimulus")
    for name, column in zip(data.features, is_missing.T, strict=True):
        kept = rows.leave_out(kept, column, f"with no {name}")
    return kept


def _check_features(rows: DataRows, data: DataSpec, values: Floats, used: Flags) -> None:
    for name, column in zip(data.features, values.T, strict=True):
        rows.refuse(used & (np.abs(column) > _LARGEST_FEATURE), f"{name} is too large to fit")
        if name in data.log:
            rows.refuse(used & (column <= 0), f"{name} must be above 0 to have a logarithm")


def _responses_given(names: list[str], tally: Array, kept: Flags) -> tuple[list[str], Array]:
    """Of a column of responses, only those on kept rows count."""
    if tally.ndim == 1:
        used, inner = np.unique(tally[kept], return_inverse=True)
        names, tally = [names[code] for code in used.tolist()], np.zeros(len(kept), np.int64)
        tally[kept] = inner
    if not 2 <= len(names) <= _MOST_RESPONSES:
        raise UserError(
            f"a fit needs from 2 to {_MOST_RESPONSES} different responses, and these data have "
            f"{len(names):,}: {first_few(map(repr, names), 6)}"
        )
    return names, tally


def _listing(group: Ints, stimulus: Ints, kept: Flags, tally: Array, responses: int) -> Listing:
    """`tally` is each row's response, or its counts."""
    row, first = combined([group[kept], stimulus[kept]])
    if len(first) * responses > _MOST_CELLS:
        raise UserError(f"groups × stimuli × responses is past the limit of {_MOST_CELLS:,}")
    amounts = np.zeros((len(first), responses))
    if tally.ndim == 1:
        np.add.at(amounts, (row, tally[kept]), 1.0)
    else:
        np.add.at(amounts, row, tally[kept])
    return Listing(group[kept][first], stimulus[kept][first], amounts)


def _categories(
    rows: DataRows, given: Labels, data: DataSpec, names: list[str], used: Flags
) -> Ints:
    """A column of correct keys is renamed as the responses are; one of categories is not."""
    final = labels.renamed(rows, given, data.labels, used)
    if set(present(given, used)) <= set(names):
        rows.refuse(
            used & (final.decode() != given.decode()),
            "labels would rename this category, which is already a response, so it is unclear "
            "whether the column holds keys or categories. Give the responses new names",
        )
    given = final
    for label in present(given, used):
        if label not in names:
            problem = f"a category must be a response: {unknown('response', label, names)}"
            mend = f'If it marks items that were not studied, add labels = {{ "{label}" = "" }}'
            rows.refuse(used & having(given, label.__eq__), f"{problem}. {mend}")
    for name in names:
        if name not in present(given, used):
            hint = "; a group stores only its own rows, so `by` must not part training from test"
            raise UserError(f"no studied row has the category {name!r}{hint if data.by else ''}")
    return np.array([names.index(x) if x in names else -1 for x in given.labels])[given.codes]


def _note_responses(rows: DataRows, names: list[str], tested: Listing) -> None:
    totals = zip(names, tested.amounts.sum(axis=0), strict=True)
    rows.notes.append(f"Responses: {', '.join(f'{name} ({n:,.0f})' for name, n in totals)}.")


def _note_memory(rows: DataRows, found: Responses) -> None:
    stored = np.bincount(found.studied.group, minlength=len(found))
    if stored.max() > _MOST_STORED:
        raise UserError(f"a group studied {stored.max():,} stimuli; the limit is {_MOST_STORED:,}")
    span = f"{stored.min():,}" + (f" to {stored.max():,}" if np.ptp(stored) > 0 else "")
    each = " in each group" if found.groups else ""
    rows.notes.append(f"Stored {span} studied stimuli{each}; they are listed in studied/.")
