"""A picture of which mistakes a class made on which question."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from crm_nb.display.diagram import MARGIN, Diagram, Sketch
from crm_nb.display.shapes import BLUE, BOLD, GREY, ORANGE, PLAIN, TITLE, Box, Label, text_width
from crm_nb.display.text import one_line

UNNAMED = "wrong, for no known reason"
CELL, ROW, BASELINE, NARROWEST = 40, 26, 18, 420  # pixels
LONGEST_LABEL = 46  # characters; a teacher's feedback is its mistake's name
EMPTY, PALEST, DEEPEST = 0.1, 0.2, 0.75  # opacities, under text that must read in both themes


def mistake_chart(right: Sequence[int], made: Mapping[tuple[str, int], int], size: int) -> Diagram:
    """`right` counts students by question, and `made` by mistake and question, out of `size`.

    >>> mistake_chart([3, 1], {("complement", 2): 2}, size=3)
    Students who made each mistake in any try, out of 3.
    complement: 2 on question 2.
    """
    totals: Counter[str] = Counter()
    for (name, _), students in made.items():
        totals[name] += students
    names = sorted(totals, key=lambda name: (name == UNNAMED, -totals[name], name))
    numbers = range(1, len(right) + 1)
    title = f"Students who made each mistake in any try, out of {size:,}"
    first_row = "right in the end"
    left = 2 * MARGIN + max(text_width(_label(name), PLAIN) for name in [first_row, *names])
    sketch = Sketch(math.ceil(max(NARROWEST, left + CELL * len(right) + MARGIN)))
    sketch.paragraph(title, TITLE)

    baseline = sketch.y + BASELINE
    sketch.shapes.append(Label(left - MARGIN, baseline, "Question", BOLD, "end"))
    sketch.shapes += [Label(left + (q - 0.5) * CELL, baseline, str(q), BOLD) for q in numbers]
    sketch.y += ROW
    _add_row(sketch, left, first_row, right, size, BLUE)
    sketch.y += MARGIN
    lines = [f"{title}."]
    for name in names:
        counts = [made.get((name, number), 0) for number in numbers]
        _add_row(sketch, left, _label(name), counts, max(made.values()), ORANGE)
        where = (f"{count} on question {q}" for q, count in enumerate(counts, 1) if count)
        lines.append(f"{one_line(name)}: {', '.join(where)}.")
    return sketch.finish("\n".join(lines))


def _add_row(
    sketch: Sketch, left: float, label: str, counts: Sequence[int], most: int, colour: str
) -> None:
    sketch.shapes.append(Label(left - MARGIN, sketch.y + BASELINE, label, anchor="end"))
    for column, count in enumerate(counts):
        x = left + column * CELL
        cell = Box(x + 1, sketch.y + 1, CELL - 2, ROW - 2, GREY, opacity=EMPTY)
        if not count:
            sketch.shapes.append(cell)
            continue
        depth = round(PALEST + (DEEPEST - PALEST) * count / most, 2)
        sketch.shapes.append(cell._replace(fill=colour, opacity=depth))
        sketch.shapes.append(Label(x + CELL / 2, sketch.y + BASELINE, str(count)))
    sketch.y += ROW


def _label(name: str) -> str:
    line = one_line(name)
    return line if len(line) <= LONGEST_LABEL else f"{line[: LONGEST_LABEL - 1]}…"
