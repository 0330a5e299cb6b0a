"""A page's content, and how it is written. Only files that cogsweep made are ever replaced."""

import base64
import io
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cogsweep.analysis.formats import Section
from cogsweep.runners.paths import REPORT_MAKER, is_from_a_report
from cogsweep.simcore.errors import UserError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PIXELS_PER_INCH = 110


@dataclass(frozen=True)
class Verbatim:
    text: str


@dataclass(frozen=True)
class Link:
    text: str
    target: str


@dataclass(frozen=True)
class Picture:
    name: str
    figure: "Figure"

    @cached_property
    def png(self) -> bytes:
        self.figure.savefig(
            stream := io.BytesIO(), format="png", metadata={"Software": REPORT_MAKER}
        )
        self.figure.set_layout_engine("none")  # it is laid out now, and that is the slow part
        return stream.getvalue()

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.png).decode()

    @property
    def width(self) -> int:
        return round(_PIXELS_PER_INCH * self.figure.get_figwidth())


Block = str | Verbatim | Link | Picture | Section


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    answer: list[str]
    parts: dict[str, list[Block]]

    @property
    def pictures(self) -> list[Picture]:
        return [x for blocks in self.parts.values() for x in blocks if isinstance(x, Picture)]


def check_targets(page: Path, figures: Iterable[Path]) -> None:
    for file in (page, *figures):
        if file.exists() and not is_from_a_report(file):
            raise UserError(f"{file} was not made by cogsweep; move it, or add --overwrite")


def figure_files(folder: Path, names: Iterable[str]) -> list[Path]:
    return [folder / "figures" / f"{name}.{kind}" for name in names for kind in ("png", "pdf")]


def write_page(page: Page, path: Path) -> None:
    from jinja2 import Environment

    template = Path(__file__).with_name("page.html").read_text("utf-8")
    html = (
        Environment(autoescape=True, trim_blocks=True)
        .from_string(template)
        .render(page=page, maker=REPORT_MAKER)
    )
    path.write_text(html, "utf-8")


def write_figures(page: Page, folder: Path) -> None:
    (folder / "figures").mkdir(exist_ok=True)
    for picture in page.pictures:
        png, pdf = figure_files(folder, [picture.name])
        png.write_bytes(picture.png)
        picture.figure.savefig(pdf, metadata={"Creator": REPORT_MAKER, "CreationDate": None})
