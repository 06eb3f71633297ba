"""A worksheet: an attempt that displays itself."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from crm_nb.display.files import FilePath, file_path
from crm_nb.errors import CrmError
from crm_nb.worksheets import pages
from crm_nb.worksheets.attempt import Attempt
from crm_nb.worksheets.paper import Paper, set_paper
from crm_nb.worksheets.variants import Recipe, recipe_list


def worksheet(
    topic: str,
    student: str | None = None,
    *,
    extra: Iterable[Recipe] = (),
    save: FilePath | None = None,
    handout: str | None = None,
) -> "Worksheet":
    """The worksheet on "gates", "effects" or "diagrams". A student's name gives their own numbers.

    `save` names a file that keeps every try, and is loaded if it is there. `extra` adds your own
    questions at the end: each a `Question`, or a function that makes one from
    `pick(standard, choices)`, which chooses a value for the student. `handout` is for the
    notebooks that `write_worksheets` writes, which carry their questions in it.

    >>> worksheet("gates").check(1, [0.8, 0.625, 0.4]).correct
    True
    """
    file = None if save is None else file_path(save).absolute()
    if handout is None:
        return Worksheet(set_paper(topic, student, extra), file)
    if recipe_list(extra):
        raise CrmError("A handout carries all of its questions. Leave extra out.")
    paper = Paper.unpack(handout)
    paper.check_belongs_to(topic, student, "This handout")
    return Worksheet(paper, file, fixed=True)


class Worksheet(Attempt):
    """In a notebook it shows boxes and buttons, which share its progress with its methods.

    >>> len(worksheet("effects").questions)
    10
    """

    @cached_property
    def widget(self) -> Any:
        """The ipywidget that is displayed."""
        from crm_nb.worksheets.widget import WorksheetForm  # ipywidgets is slow to import

        return WorksheetForm(self)

    def __repr__(self) -> str:
        return pages.attempt_text(self)

    def _repr_html_(self) -> str:
        return pages.attempt_html(self)

    def _ipython_display_(self) -> None:
        from IPython.display import display

        display(self.widget)
