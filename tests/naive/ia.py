import numpy as np
from scipy.special import softmax

DEFAULTS = {
    "feature_excitation": 0.005,
    "feature_inhibition": 0.15,
    "letter_word_excitation": 0.07,
    "letter_word_inhibition": 0.04,
    "word_letter_excitation": 0.3,
    "word_inhibition": 0.21,
    "letter_inhibition": 0,
    "feedback_threshold": 0,
    "frequency_gain": 0.05,
    "averaging_rate": 0.05,
    "letter_scale": 10,
    "word_scale": 20,
    "recognition_threshold": 0.7,
    "substeps": 1,
} | {
    f"{layer}_{name}": value
    for layer in ("letter", "word")
    for name, value in {"decay": 0.07, "min": -0.2, "max": 1, "rest": 0, "threshold": 0}.items()
}


def run(font, words, frequency, fields, **parameters):
    """Update every unit on every step.

    font: {letter: bits}. fields: (present, absent, cycles), the inputs as (slots, features).
    Returns letter and word activations and probabilities at each cycle, from 0.
    """
    p = DEFAULTS | parameters
    bits, slots = np.array(list(font.values()), float), len(words[0])
    has = np.array([[[c == letter for letter in font] for c in word] for word in words], float)
    strength = np.array([[p.get(f"input_strength_{j + 1}", 1)] for j in range(slots)])
    scale, dt = max(1, slots / 4), 1 / p["substeps"]
    word_rest = p["word_rest"] + p["frequency_gain"] * np.asarray(frequency)

    def step(a, net, rest, layer):
        low, high = p[f"{layer}_min"], p[f"{layer}_max"]
        effect = np.where(net > 0, net * (high - a), net * (a - low))
        return np.clip(a + dt * (effect - p[f"{layer}_decay"] * (a - rest)), low, high)

    letter = letter_mean = np.full(has.shape[1:], float(p["letter_rest"]))
    word = word_mean = word_rest
    states = [(letter, letter_mean, word, word_mean)]
    for present, absent, cycles in fields:
        match = present @ bits.T + absent @ (1 - bits.T)
        miss = present @ (1 - bits.T) + absent @ bits.T
        bottom = strength * (p["feature_excitation"] * match - p["feature_inhibition"] * miss)
        for _ in range(cycles):
            for _ in range(p["substeps"]):
                lo = np.maximum(letter - p["letter_threshold"], 0)
                wo = np.maximum(word - p["word_threshold"], 0)
                fb = np.maximum(word - p["feedback_threshold"], 0)
                own = np.tensordot(has, lo)
                word_net = (
                    p["letter_word_excitation"] / scale * own
                    - p["letter_word_inhibition"] * scale * (lo.sum() - own)
                    - p["word_inhibition"] * (wo.sum() - wo)
                )
                letter_net = (
                    bottom
                    + p["word_letter_excitation"] * np.tensordot(fb, has, 1)
                    - p["letter_inhibition"] * (lo.sum(axis=1, keepdims=True) - lo)
                )
                word = step(word, word_net, word_rest, "word")
                letter = step(letter, letter_net, p["letter_rest"], "letter")
                letter_mean = letter_mean + dt * p["averaging_rate"] * (letter - letter_mean)
                word_mean = word_mean + dt * p["averaging_rate"] * (word - word_mean)
            states.append((letter, letter_mean, word, word_mean))
    letter, letter_mean, word, word_mean = map(np.array, zip(*states, strict=True))
    letter_chance = softmax(p["letter_scale"] * letter_mean, axis=-1)
    return letter, letter_chance, word, softmax(p["word_scale"] * word_mean, axis=-1)


def measures(courses, onset, slot, target, foil, threshold):
    _, chance, word, _ = courses
    after = slice(onset + 1, None)
    found = {
        "accuracy": max(
            0.5, *(0.5 + 0.5 * (chance[after, slot, target] - chance[after, slot, foil]))
        ),
        "peak_activation": max(0, word[after].max()),
        "lexical_activity": np.maximum(word[after], 0).sum(axis=1).max(),
        "cycles": np.nan,
        "time": np.nan,
    }
    for cycle in range(onset + 1, len(word)):
        if word[cycle].max() >= threshold:
            before, now = word[cycle - 1 : cycle + 1, word[cycle].argmax()]
            crossing = (threshold - before) / (now - before) if before < threshold else 0
            return found | {"cycles": cycle - onset, "time": cycle - onset - 1 + crossing}
    return found
