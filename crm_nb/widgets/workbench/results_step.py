"""Step 4: the results, whether they still hold, and ways to take them away."""

from collections.abc import Callable
from functools import partial

from crm_nb.display.table import html_title
from crm_nb.display.text import html_text
from crm_nb.errors import CrmError
from crm_nb.widgets.actions import Download
from crm_nb.widgets.controls import Fold
from crm_nb.widgets.explore import explore
from crm_nb.widgets.form import Form
from crm_nb.widgets.options import Select
from crm_nb.widgets.page import Content, Embedded, Group, Row
from crm_nb.widgets.workbench.results import Results
from crm_nb.widgets.workbench.script import Output
from crm_nb.widgets.workbench.step import Step, note, warning

TABLE_FORMATS = {"Word": ".docx", "CSV": ".csv", "LaTeX": ".tex", "HTML": ".html"}
DIAGRAM_FORMATS = {"PNG": ".png", "SVG": ".svg", "PDF": ".pdf"}
MOST_ROWS_UNFOLDED = 60
_CODE_STYLE = "border:1px solid #888;padding:8px;white-space:pre-wrap;user-select:all"


class ResultsStep(Step):
    title = "4. Results"
    _explorer: tuple[Results, Form] | None = None

    def draw(self) -> Content:
        """Results stay while the file is unreadable, to say that they are out of date."""
        if (results := self.study.results) is None:
            return None
        stale = self.study.mismatch()
        outputs = [self._output(results, output) for output in results.script.outputs]
        code = f'<pre style="{_CODE_STYLE}">{html_text(results.code)}</pre>'
        return Group(
            warning(out_of_date(stale), role="status") if stale else None,
            *map(warning, results.warnings),
            html_text(results.who),
            self._downloads(results, disabled=bool(stale)),
            self.alert(),
            *outputs,
            Fold("explore", "Explore the gates at any values", [self._explore(results)]),
            Fold("code", "The Python code that reproduces this", [code]),
            label=f"{self.title} (out of date)" if stale else self.title,
        )

    def _output(self, results: Results, output: Output) -> Content:
        if (error := results.refused.get(output)) is not None:
            remedies = [remedy for remedy in error.remedies if remedy.options == {"trend": True}]
            return Group(
                html_title(output.heading) + note(f"Not available. {error}"),
                *(self.button("test trend", r.label, self.study.test_trend) for r in remedies),
            )
        is_long = results.html[output].count("<tr") > MOST_ROWS_UNFOLDED
        name = f"show {'long ' * is_long}{output.variable}"
        return Fold(name, output.heading, [results.html[output]], value=not is_long)

    def _downloads(self, results: Results, disabled: bool) -> Content:
        values = self.form.values
        tables = {output.heading: output.variable for output in results.shown}
        has_diagram = tables.pop("Diagram", None) is not None
        if values.get("table") not in tables.values():
            self.form.put({"table": next(iter(tables.values()), None)})

        def download(name: str, label: str, make: Callable[[], tuple[str, bytes]]) -> Download:
            checked = partial(self._if_current, make)
            return self.action(Download(name, label, checked, disabled=disabled))

        def table() -> tuple[str, bytes]:
            return results.download(values["table"], values["table format"])

        def diagram() -> tuple[str, bytes]:
            return results.download("diagram", values["diagram format"])

        return Row(
            Select("table", "Table", tables),
            Select("table format", "Table format", TABLE_FORMATS, value=".docx"),
            download("download table", "Download the table", table),
            Select("diagram format", "Diagram format", DIAGRAM_FORMATS, value=".png"),
            download("download diagram", "Download the diagram", diagram) if has_diagram else None,
            download("download notebook", "Download a notebook", results.notebook),
        )

    def _if_current(self, make: Callable[[], tuple[str, bytes]]) -> tuple[str, bytes]:
        self.study.update()
        if stale := self.study.mismatch():
            raise CrmError(f"Nothing was downloaded. {out_of_date(stale)}")
        return make()

    def _explore(self, results: Results) -> Content:
        if not self.form.values.get("explore"):
            return None
        if self._explorer is None or self._explorer[0] is not results:
            if self._explorer is not None:
                self._explorer[1].close()
            self._explorer = results, explore(results.fit)
        return Embedded("explorer", self._explorer[1])


def out_of_date(why: str) -> str:
    return f"These results are out of date, because {why}. Press Fit again."
