"""Worksheets that check themselves, handouts and quizzes for a class, and its marks."""

from crm_nb.worksheets.handouts import write_worksheets
from crm_nb.worksheets.marking import mark
from crm_nb.worksheets.moodle import write_quiz
from crm_nb.worksheets.question import Question
from crm_nb.worksheets.sheet import worksheet

__all__ = ["Question", "mark", "worksheet", "write_quiz", "write_worksheets"]
