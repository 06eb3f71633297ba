"""What a prompt can show beside its words. Both kinds are plain data, which runs nothing."""

import base64
from dataclasses import dataclass

import pandas as pd

from crm_nb.display import svg
from crm_nb.display.diagram import SMALLEST_SCALE, Diagram
from crm_nb.display.table import Grid, Table
from crm_nb.display.text import latex_text, paragraph
from crm_nb.errors import CrmError
from crm_nb.gates.gates import Gates


@dataclass(frozen=True)
class Picture:
    """A diagram as it was drawn. It is shown as an image, where SVG cannot run scripts."""

    document: str
    description: str
    width: int
    height: int
    original: Diagram | None = None

    def text(self) -> str:
        """The description, wrapped."""
        return "\n".join(map(paragraph, self.description.splitlines()))

    def base64(self) -> str:
        """The SVG document, encoded."""
        return base64.b64encode(self.document.encode(errors="replace")).decode()

    def html(self, address: str = "") -> str:
        """An image, which holds the document unless an address for it is given."""
        source = address or f"data:image/svg+xml;base64,{self.base64()}"
        style = f"max-width:100%;min-width:{round(SMALLEST_SCALE * self.width)}px;height:auto"
        return (
            f'<img alt="{svg.escape(self.description)}" width="{self.width:d}" '
            f'height="{self.height:d}" style="{style}" src="{source}">'
        )

    def latex(self) -> str:
        """The diagram for print, or its description if only the stored image is at hand."""
        return self.original.to_latex() if self.original else latex_text(self.description)


Figure = Picture | Grid


def read_figure(figure: object) -> Figure | None:
    """A figure from gates, a diagram, a table or a data frame.

    >>> print(read_figure(pd.DataFrame({"level": ["low"], "people": [40]})).text())
    level  people
    low        40
    """
    if isinstance(figure, Gates):
        figure = figure.diagram()
    if isinstance(figure, pd.DataFrame):
        figure = Table(figure, title="")
    if isinstance(figure, Diagram):
        return Picture(figure.to_svg(), figure.description, figure.width, figure.height, figure)
    if isinstance(figure, Table):
        return figure.grid()
    if figure is None or isinstance(figure, Figure):
        return figure
    raise CrmError(
        "figure must be a crm.Gates, its .diagram(), a crm.Table or a pandas DataFrame; "
        f"got {type(figure).__name__}."
    )
