"""A form that takes a file through to a fit, for people who write no Python.

Controls edit `Choices`. `script` writes those as calls to the public API, and `results` runs that
very text, so the form holds no statistics and its code cannot differ from what it did.
"""

from crm_nb.widgets.workbench.form import Workbench, workbench

__all__ = ["Workbench", "workbench"]
