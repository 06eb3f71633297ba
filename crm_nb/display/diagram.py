"""A finished picture: how it is shown in a notebook, in a widget, in print and in a file."""

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass

from crm_nb.display import pgf, svg
from crm_nb.display.files import FilePath, file_path, write_file
from crm_nb.display.shapes import INK, WHITE, Box, Font, Label, Shape, wrap
from crm_nb.display.text import paragraph
from crm_nb.errors import CrmError

MARGIN = 12
LEADING = 4  # pixels between lines of text
WIDEST = 760  # pixels, which a printed page and most previews have room for
SMALLEST_SCALE = 0.85  # with less room than this, an image scrolls and does not shrink

_THEMES = (
    f"<style>svg{{color:{INK};background:#fff}}"
    "@media(prefers-color-scheme:dark){svg{color:#eee;background:#111}}</style>"
)


@dataclass(frozen=True, repr=False)
class Diagram:
    """A picture that displays itself. `description` is its alt text and its plain text.

    >>> import crm_nb as crm
    >>> crm.Gates.from_counts({"fail": 1, "pass": 3}).diagram()
    Gate diagram.
    Probability of continuing, among those who reach each gate: gate 1 0.75 (3 of 4).
    Share of everyone ending at each level: fail 25%; pass 75%.
    """

    shapes: Sequence[Shape]
    width: int
    height: int
    description: str

    def to_svg(self) -> str:
        """A standalone SVG document, dark on white.

        >>> import crm_nb as crm
        >>> crm.Gates.from_counts([1, 3]).diagram().to_svg()[:4]
        '<svg'
        """
        paper = svg.element(Box(0, 0, self.width, self.height, WHITE))
        body = f"<desc>{svg.escape(self.description)}</desc>{paper}{self._body()}"
        return svg.document(body, self.width, self.height, f' color="{INK}"')

    def to_html(self, inline: bool = False, overlay: str = "") -> str:
        """An image that untrusted notebooks show, or inline SVG, which redraws without a blink.

        `overlay` is more SVG for the inline form, such as parts that can be clicked.

        >>> import crm_nb as crm
        >>> crm.Gates.from_counts([1, 3]).diagram().to_html()[:4]
        '<img'
        """
        alt = svg.escape(self.description)
        if inline:
            body = f'<g role="img" aria-label="{alt}">{self._body()}</g>{overlay}'
            return svg.document(body, self.width, self.height)
        document = svg.document(_THEMES + self._body(), self.width, self.height)
        source = f"data:image/svg+xml;base64,{base64.b64encode(document.encode()).decode()}"
        style = f"max-width:100%;min-width:{round(SMALLEST_SCALE * self.width)}px;height:auto"
        return f'<img alt="{alt}" width="{self.width}" style="{style}" src="{source}">'

    def to_latex(self) -> str:
        r"""The picture as LaTeX, for a document with \usepackage{pgf}.

        >>> import crm_nb as crm
        >>> r"75\%" in crm.Gates.from_counts([1, 3]).diagram().to_latex()
        True
        """
        return pgf.picture(self.shapes, self.width, self.height)

    def to_png(self) -> bytes:
        """The bytes of a PNG file, at 300 dots to the inch."""
        return self._file("png")

    def save(self, path: FilePath) -> None:
        """Write the diagram as SVG, PDF or PNG, going by the name's ending. It replaces a file.

        >>> import crm_nb as crm, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     crm.Gates.from_counts([1, 3]).diagram().save(f"{folder}/gates.pdf")
        """
        file = file_path(path)
        kind = file.suffix.lower().removeprefix(".")
        if kind not in ("svg", "pdf", "png"):
            raise CrmError(
                f'Diagrams are saved as SVG, PDF or PNG. Use a name such as "{file.stem}.pdf".'
            )
        write_file(file, self._file(kind), overwrite=True)

    def __repr__(self) -> str:
        return "\n".join(map(paragraph, self.description.splitlines()))

    def _repr_html_(self) -> str:
        return self.to_html()

    def _repr_latex_(self) -> str:
        return self.to_latex()

    def _body(self) -> str:
        return "".join(map(svg.element, self.shapes))

    def _file(self, kind: str) -> bytes:
        if kind == "svg":
            return self.to_svg().encode()
        from crm_nb.display.images import image

        return image(self.shapes, self.width, self.height, kind)


class Sketch:
    """A diagram being laid out from the top down. `y` is the first free pixel."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.y: float = MARGIN
        self.shapes: list[Shape] = []

    def write(self, x: float, y: float, text: str, font: Font, room: float, anchor: str) -> float:
        """Text from `y` down, wrapped to `room`. Gives the first free pixel under it."""
        for line in wrap(text, room, font):
            self.shapes.append(Label(x, y + font.size, line, font, anchor))
            y += font.size + LEADING
        return y

    def paragraph(self, text: str, font: Font) -> None:
        """Text across the whole width."""
        if text:
            room = self.width - 2 * MARGIN
            self.y = self.write(MARGIN, self.y, text, font, room, "start") + MARGIN / 2

    def finish(self, description: str) -> Diagram:
        return Diagram(tuple(self.shapes), self.width, math.ceil(self.y + MARGIN / 2), description)
