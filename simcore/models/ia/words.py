"""The word layer. Only the words that are awake are kept up to date; `sleep` says which."""

from typing import NamedTuple

import numpy as np

from cogsweep.simcore.arrays import Array, Flags, Floats
from cogsweep.simcore.jit import inline
from cogsweep.simcore.lanes import (
    WIDTH,
    Lanes,
    lanes_of,
    load,
    maximum,
    minimum,
    spread,
    store,
    true_lanes,
    where,
)
from cogsweep.simcore.models.ia.letters import History, Letters, wake_letter
from cogsweep.simcore.models.ia.network import Network, Settings, update
from cogsweep.simcore.workspace import aligned

# What words receive in one step: `History.output`, `place`, `inhibition` and `starts_cycle`.
Sent = tuple[Floats, Array, Lanes, Lanes]


class WordLayer(NamedTuple):
    activation: Floats  # (words, lane)
    previous: Floats  # as this cycle began
    has_sent: Flags  # (words,): whether it has been active in any lane
    # In the lexicon's order, so that no sum depends on which words the other lanes have woken.
    awake: Array
    active: Array  # those of them that are above the quiet level in some lane


def new_words(network: Network) -> WordLayer:
    count = len(network.spelling)
    activation, previous = aligned((2, count, WIDTH))
    return WordLayer(activation, previous, np.zeros(count, bool), *np.zeros((2, count), np.uint32))


@inline
def put_at_rest(words: WordLayer, some: Array, network: Network, s: Settings) -> None:
    for word in some:
        store(words.activation, word, rest_of(network.frequency[word], s))
        words.has_sent[word] = False


@inline
def rest_of(frequency: float, s: Settings) -> Lanes:
    rest: Lanes = s.word_rest + s.frequency_gain * frequency
    return rest


@inline
def quiet_level(s: Settings) -> Lanes:
    """A word at or below this affects nothing."""
    return minimum(minimum(s.word_threshold, s.feedback_threshold), 0.0)


@inline
def inhibition_from(letter_output: Lanes, word_output: Lanes, s: Settings) -> Lanes:
    inhibition: Lanes = s.letter_word_inhibition * letter_output + s.word_inhibition * word_output
    return inhibition


@inline
def update_word(a: Lanes, own: Lanes, inhibition: Lanes, rest: Lanes, s: Settings) -> Lanes:
    # `inhibition` counts every active letter, so a word's own letters give theirs back.
    net = (s.letter_word_excitation + s.letter_word_inhibition) * own - inhibition
    return update(a, net, rest, s.word_decay, s.word_min, s.word_max, s.step)


@inline
def sent_at(history: History, step: int) -> Sent:
    at = np.uint64(step)
    output = history.output[history.start[at] : history.start[at + np.uint64(1)]]
    return output, history.place, load(history.inhibition, at), lanes_of(history.starts_cycle[at])


@inline
def step_word(word: int, a: Lanes, sent: Sent, network: Network, s: Settings) -> Lanes:
    output, place, inhibition, _ = sent
    own = spread(0.0)
    for slot in range(np.uint64(network.spelling.shape[1])):
        row = place[network.spelling[word, slot]]
        own += load(output, row if row < len(output) else 0)
    from_others = inhibition - s.word_inhibition * maximum(a - s.word_threshold, 0.0)
    return update_word(a, own, from_others, rest_of(network.frequency[word], s), s)


@inline
def advance_words(words: WordLayer, some: Array, sent: Sent, network: Network, s: Settings) -> int:
    """One step of some words. Returns how many it lists in `active`."""
    active = 0
    for word in some:
        a = load(words.activation, word)
        store(words.previous, word, where(sent[3], a, load(words.previous, word)))
        a = step_word(word, a, sent, network, s)
        store(words.activation, word, a)
        words.active[np.uint64(active)] = word
        active += int(true_lanes(a > quiet_level(s)) > 0)
    return active


@inline
def send_words(
    words: WordLayer, sending: Array, letters: Letters, network: Network, s: Settings
) -> tuple[Lanes, Lanes, Lanes]:
    """Feed back to the letters. Returns the words' summed output, and the sum and top of W+."""
    output = activity = top = spread(0.0)
    for word in sending:
        a, words.has_sent[word] = load(words.activation, word), True
        output += maximum(a - s.word_threshold, 0.0)
        activity += maximum(a, 0.0)
        top, feedback = maximum(top, a), maximum(a - s.feedback_threshold, 0.0)
        for slot in range(np.uint64(network.spelling.shape[1])):
            unit = network.spelling[word, slot]
            store(letters.top_down, unit, load(letters.top_down, unit) + feedback)
            if not letters.is_awake[unit]:
                wake_letter(letters, unit, True)
    return output, activity, top
