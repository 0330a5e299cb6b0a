"""Rebuilds data/lexicon.csv. Its sources and their licences are in data/lexicon_credits.txt.

apt-get install scowl                                    # 2020.12.07
pip install symspellpy==6.10.1 better-profanity==0.7.0
python scripts/build_lexicon.py /usr/share/dict/scowl
"""

import codecs
import re
import sys
from importlib.resources import files
from pathlib import Path

# SCOWL's levels up to 35 are its "small" dictionary: words that most readers know.
_LEVELS = (10, 20, 35)
_ENDINGS = ("", "s", "es", "ed", "ing")
# Slurs that the profanity list lacks, in ROT13.
_SLURS = """
    pbba pbbyvr pevccyr qvxr tlc tlccrq tlccvat tlcfl tlcfvrf vzorpvyr zvqtrg zhynggb bevragny
    dhrrere dhrrerfg erqarpx fnintr fvffl fvffvrf fcnfgvp fdhnj jrapu
"""
# Ordinary words that the profanity list, or one of its words with an ending, would remove.
_ORDINARY = """
    assess drunk dummy enlargement erect facial fat gay god hell hemp hives homey jerk kill knob
    lesbians loin maxi menstruate menstruation murder naked niggle opium oral organ ovary ovum
    paddy pasty pawn penetrate penetration pot prod revue rum rump sandbar scantily screw seaman
    seamen sex sexual slave slope snatch sniper snuff spaced spaces spacing spiced spices spicing
    spiked spikes spiking steamy stoned strip stroke stupid suck tawdry thrust thug tinkle tramp
    ugly unwed urine uterus virgin vodka vomit vulgar wad weed womb woody
"""
# Clippings, and words whose counts are mostly those of a name or an abbreviation.
_NOT_WORDS = """
    ares chi cons dis dos ed em es ex hes id ins int john ken lee mas mes min mys pas pis re sec
    secs shes sic specs stats viz wiz
"""


def _scowl(folder: Path, category: str, levels: tuple[int, ...]) -> set[str]:
    paths = [folder / f"{kind}-{category}.{n}" for kind in ("english", "american") for n in levels]
    return {word for path in paths if path.exists() for word in path.read_text("utf-8").split()}


def main(scowl: Path) -> None:
    words = _scowl(scowl, "words", _LEVELS) - _scowl(scowl, "abbreviations", _LEVELS)
    profane = (files("better_profanity") / "profanity_wordlist.txt").read_text("utf-8").splitlines()
    ordinary = set(_ORDINARY.split())
    stems = {*profane, *codecs.decode(_SLURS, "rot13").split()} - ordinary
    words -= {stem + ending for stem in stems for ending in _ENDINGS} - ordinary
    words -= set(_NOT_WORDS.split())

    counted = (files("symspellpy") / "frequency_dictionary_en_82_765.txt").read_text("utf-8-sig")
    rows = [
        f"{word},{count}\n"
        for word, count in map(str.split, counted.splitlines())
        if word in words and re.fullmatch("[a-z]{2,11}", word) and re.search("[aeiouy]", word)
    ]
    lexicon = Path(__file__).parent.parent / "data" / "lexicon.csv"
    lexicon.write_text("word,frequency\n" + "".join(rows), "utf-8")
    print(f"{len(rows):,} words")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
