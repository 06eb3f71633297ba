"""What every explorer shares: its layout, its reset button and its snapshot."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from crm_nb.display.diagram import WIDEST, Diagram
from crm_nb.display.table import Grid, html_note
from crm_nb.display.text import columns_taken, html_text, latex_text, paragraph
from crm_nb.widgets.actions import Button
from crm_nb.widgets.controls import Canvas
from crm_nb.widgets.form import Form
from crm_nb.widgets.page import Alert, Content, Group, Split, Status

INVITATION = "This is a snapshot. Run the notebook to get the controls."
NARROWEST = 240  # pixels; with less room, a picture scrolls
LETTER_WIDTH, CELL_PADDING = 8, 14  # pixels, in a table as form.css sets it


@dataclass(frozen=True)
class Picture:
    """A diagram, and SVG that is laid over it while it is live."""

    diagram: Diagram
    overlay: str = ""


@dataclass(frozen=True)
class View:
    """Pictures and tables from top to bottom, under any cautions."""

    items: Sequence[Picture | Grid]
    cautions: Sequence[str] = ()

    def html(self, room: int | None = None) -> str:
        """Live in this many pixels, with inline SVG that never blinks; or stored, with images."""
        parts = []
        for item in self.items:
            if isinstance(item, Picture):
                parts.append(f"<div>{item.diagram.to_html(room is not None, item.overlay)}</div>")
            else:
                parts += [grid.html() for grid in (_in_blocks(item, room) if room else [item])]
        return "".join(parts)

    def cautions_html(self) -> str:
        return "".join(f"<div><b>{html_text(caution)}</b></div>" for caution in self.cautions)

    def text(self) -> str:
        tables = [item.text() for item in self.items if isinstance(item, Grid)]
        return "\n".join([*map(paragraph, self.cautions), *tables])

    def latex(self) -> str:
        items = [
            item.latex() if isinstance(item, Grid) else item.diagram.to_latex()
            for item in self.items
        ]
        return "\n\n".join([*map(latex_text, self.cautions), *items])


class Explorer(Form):
    """`controls` holds each control by name, and `state` the Gates or Model now shown.

    A subclass gives `start`, `changed`, `panel` and `view`. Whatever can be refused belongs in
    `changed`, which sets `state` last, so that the last good picture stays.

    >>> import crm_nb as crm
    >>> sorted(crm.explore(crm.Gates.from_counts([1, 3])).controls)
    ['count A', 'count B', 'event', 'gate 1', 'highlight']
    """

    state: Any
    draws_ahead = True
    hint = ""  # how to work the picture

    def __init__(self) -> None:
        super().__init__(self.start() | {"picture": None})

    def start(self) -> dict[str, Any]:
        """Go to the first state, and give every control's value in it."""
        raise NotImplementedError

    def panel(self) -> Iterable[Content]:
        """The controls."""
        raise NotImplementedError

    def view(self, room: int) -> View:
        """The present state, drawn to fit in this many pixels."""
        raise NotImplementedError

    def reset(self) -> None:
        """Put every control back where it started.

        >>> import crm_nb as crm
        >>> explorer = crm.explore(crm.Gates.from_counts([1, 3]))
        >>> explorer.controls["count A"].value = 9
        >>> explorer.reset()
        >>> explorer.state.counts.tolist()
        [1, 3]
        """
        self.press("reset")

    def parts(self) -> list[Content]:
        room = max(self.values["picture"] or WIDEST, NARROWEST)
        view = self.view(room)
        reset = Button("reset", "Reset", lambda: self.put(self.start()))
        shown = Group(
            html_note(self.hint) if self.hint else None,
            Alert(),
            Status("cautions", view.cautions_html()),
            Canvas("picture", "Picture and tables", view.html(room)),
        )
        return [Split(Group(*self.panel(), reset), shown)]

    def snapshot(self) -> tuple[str, str]:
        view = self.view(WIDEST)
        return view.cautions_html() + view.html() + html_note(INVITATION), view.text()

    def printed(self) -> str:
        return self.view(WIDEST).latex()


def _in_blocks(grid: Grid, room: int) -> list[Grid]:
    """A table that is too wide as several, each with the first column, so that none is hidden."""
    widths = [
        CELL_PADDING + LETTER_WIDTH * max(map(columns_taken, [*header.split(), *cells]))
        for header, *cells in zip(grid.headers, *grid.rows, strict=True)
    ]
    blocks = [[0, 1]]
    for column in range(2, len(widths)):
        if sum(widths[each] for each in [*blocks[-1], column]) > room:
            blocks.append([0])
        blocks[-1].append(column)
    return [
        Grid(
            grid.title if block is blocks[0] else "",
            [grid.headers[column] for column in block],
            [[row[column] for column in block] for row in grid.rows],
            grid.notes if block is blocks[-1] else (),
        )
        for block in blocks
    ]
