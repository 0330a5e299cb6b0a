"""What the page of a reproduction says, and the index of several."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from cogsweep.analysis.reports.page import Block, Link, Page, Picture, Verbatim

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A statement as `reproduce.checked` prints it.
_CHECKED = re.compile(r"^(holds|FAILS)  (.*(?:\n {7}.*)*)", re.MULTILINE)
_RULE = re.compile(r"^-+(  -+)*$", re.MULTILINE)


def paper_page(
    name: str,
    title: str,
    sections: Mapping[str, str],
    figures: Mapping[str, "Figure"],
    versions: Mapping[str, str],
) -> Page:
    statements = _CHECKED.findall("\n\n".join(sections.values()))
    answer = [
        " ".join(f"{'' if mark == 'holds' else 'FAILS: '}{text}".split())
        for mark, text in statements
    ]
    parts = {heading: list(map(_block, text.split("\n\n"))) for heading, text in sections.items()}
    parts["Figures"] = [Picture(key, figure) for key, figure in figures.items()]
    made = ", ".join(f"{library} {number}" for library, number in versions.items())
    parts["To repeat this"] = [
        Verbatim(f"cogsweep reproduce {name}"),
        f"Each run beside this page has its full spec in manifest.json. Made with {made}.",
    ]
    held = sum(mark == "holds" for mark, _ in statements)
    subtitle = f"{held} of {len(statements)} checked statements hold in these simulations."
    return Page(title, subtitle, answer, parts)


def index_page(pages: Mapping[str, Page]) -> Page:
    parts: dict[str, list[Block]] = {
        page.title: [Link(f"Read the report of {name}", f"{name}/report.html"), page.pictures[-1]]
        for name, page in pages.items()
    }
    answer = [f"{page.title}. {page.subtitle}" for page in pages.values()]
    return Page("Reproductions", "All of the results are simulated.", answer, parts)


def _block(text: str) -> Block:
    is_laid_out = (
        _RULE.search(text)
        or _CHECKED.search(text)
        or re.search(r"\S  +\S|^\w+: ", text, re.MULTILINE)
    )
    return Verbatim(text) if is_laid_out else text
