"""The interactive activation model of letter perception (McClelland & Rumelhart 1981).

The equations are those of the authors' 1987 program: `network.update` is the activation rule, and
`letters` and `words` give each layer's net input.
"""

from cogsweep.simcore.inputs import Option, TableInput
from cogsweep.simcore.model import Column, ExtraTable, Factor, Model, Plot
from cogsweep.simcore.models.ia import experiment
from cogsweep.simcore.models.ia.display import MOST_CYCLES
from cogsweep.simcore.parameters import Parameter


def _weight(name: str, default: float, meaning: str) -> Parameter:
    return Parameter(name, default, meaning, at_least=0, at_most=1000)


def _share(name: str, default: float, meaning: str) -> Parameter:
    return Parameter(name, default, meaning, at_least=0, at_most=1)


def _level(name: str, meaning: str) -> Parameter:
    return Parameter(name, 0.0, meaning, at_least=-10, at_most=10)


def _layer(unit: str, threshold: str) -> tuple[Parameter, ...]:
    return (
        _share(f"{unit}_decay", 0.07, f"how fast a {unit} returns to rest"),
        Parameter(f"{unit}_min", -0.2, f"a {unit}'s lowest activation", at_least=-10, at_most=0),
        Parameter(f"{unit}_max", 1.0, f"a {unit}'s highest activation", above=0, at_most=10),
        _level(f"{unit}_rest", f"a {unit}'s activation with no input"),
        _level(f"{unit}_threshold", f"activation above which a {unit} {threshold}"),
    )


_PARAMETERS = (
    _weight("feature_excitation", 0.005, "from a feature to the letters that agree with it"),
    _weight("feature_inhibition", 0.15, "from a feature to the letters that do not"),
    _weight("letter_word_excitation", 0.07, "from a letter to the words that have it"),
    _weight("letter_word_inhibition", 0.04, "from a letter to the words that do not"),
    _weight("word_letter_excitation", 0.3, "from a word back to its letters"),
    _weight("word_inhibition", 0.21, "between words"),
    _weight("letter_inhibition", 0.0, "between the letters of one position"),
    *_layer("letter", "has any effect"),
    *_layer("word", "inhibits others"),
    _level("feedback_threshold", "activation above which a word excites its letters"),
    _weight("frequency_gain", 0.05, "how far below word_rest the rarest word rests"),
    _weight("input_strength_<position>", 1.0, "scales the features' input at one position"),
    _share("detection", 1.0, "chance that a participant sees each feature of a field"),
    Parameter(
        "exposure",
        40,
        "length of a field that gives none",
        at_least=0,
        at_most=MOST_CYCLES,
        unit="cycles",
    ),
    Parameter("substeps", 1, "smaller steps into which a cycle is split", at_least=1, at_most=1000),
    _share("averaging_rate", 0.05, "how fast the mean behind a response follows the activation"),
    _weight("letter_scale", 10.0, "sharpness of the choice between letters"),
    _weight("word_scale", 20.0, "sharpness of the choice between words"),
    Parameter("recognition_threshold", 0.7, "activation at which a word is recognised", above=0),
)

_INPUTS = (
    TableInput(
        "lexicon",
        "the words; by default, cogsweep's English list",
        required=("word",),
        optional=("frequency", "scaled_frequency"),
        default="lexicon.csv",
    ),
    Option(Parameter("word_length", 4, "keeps the words of these lengths", at_least=1), many=True),
    Option(Parameter("lexicon_size", 0, "keeps this many, commonest first; 0 is all", at_least=0)),
    TableInput("font", "each letter's features", required=("letter", "bits")),
    TableInput(
        "trials",
        "what is shown",
        required=("display",),
        optional=("trial", "position", "target", "foil", "word_level"),
    ),
    Option(
        Parameter(
            "generate",
            "none",
            "makes trials from the lexicon",
            choices=("none", "words", "forced_choice"),
        )
    ),
    Option(Parameter("items", 0, "words or pairs to generate; 0 is all, or 150 pairs", at_least=0)),
    Option(Parameter("stimulus_seed", 0, "chooses the generated trials", at_least=0)),
    Option(Parameter("record_words", "", "words for time_course"), many=True),
    Option(Parameter("record_letters", "", "letters for time_course, such as K4"), many=True),
    Option(Parameter("most_active", 5, "otherwise, words and letters per position", at_least=1)),
)

_MEASURES = (
    Column(
        "accuracy",
        "highest chance of the right forced choice",
        float,
        True,
        "P(correct)",
        is_probability=True,
    ),
    Column("cycles", "first cycle with a word recognised", int, True, "recognition time (cycles)"),
    Column("winner", "the word recognised", str, True),
    Column("time", "that crossing, between cycles", float, True, "recognition time (cycles)"),
    Column("misread", "whether the winner is not the string shown", bool, label="misread"),
    Column("peak_activation", "highest activation of any word", label="peak word activation"),
    Column(
        "lexical_activity", "highest sum of positive word activations", label="lexical activity"
    ),
    Column("oscillating", "whether the words swung from step to step", bool, label="oscillating"),
)

_TIME_COURSE = ExtraTable(
    "time_course",
    "chosen or most active units at each cycle, from 0 at rest",
    (
        Column("layer", "letter or word", str),
        Column("position", "a letter's position, from 1", int, nullable=True),
        Column("unit", "the letter or word", str),
        Column("cycle", "cycles since the display began", int),
        Column("activation", "the unit's activation"),
        Column("probability", "chance of reporting it", label="response probability"),
    ),
    plot=Plot(x="cycle", y="activation", lines=("unit", "position"), panels=("layer",)),
    check=experiment.check_record,
)

MODEL = Model(
    name="ia",
    title="Interactive activation: letters and words (McClelland & Rumelhart 1981)",
    parameters=_PARAMETERS,
    factors=(Factor("trial", "a row of the trials table"),),
    measures=_MEASURES,
    simulate=experiment.simulate,
    headline=("accuracy", "time", "winner", "misread", "oscillating"),
    inputs=_INPUTS,
    tables=(_TIME_COURSE,),
    prepare=experiment.prepare,
    check=experiment.check,
    exact=lambda points: points["detection"] % 1 == 0,
    can_pair=True,
)
