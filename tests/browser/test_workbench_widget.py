"""The workbench as someone who writes no Python meets it, in JupyterLab.

Each journey goes from an upload to downloads, through a refusal and a restart.
"""

import io
from pathlib import Path

import docx
import nbformat
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect

import crm_nb as crm

STORED = Path(__file__).parents[2] / "notebooks" / "40-workbench.ipynb"
LEVELS = ["None", "Mild", "Severe"]


def patients(rows=300, seed=0):
    """Nobody from the west has severe pain, so that group has no estimate at the second gate."""
    rng = np.random.default_rng(seed)
    dose = rng.normal(3, 1, rows).round(2)
    pain = np.take(LEVELS, np.digitize(dose + rng.logistic(size=rows), [2.5, 4]))
    site = rng.choice(["east", "north", "west"], rows, p=[0.5, 0.4, 0.1])
    pain[(site == "west") & (pain == "Severe")] = "Mild"
    return pd.DataFrame({"pain": pain, "dose <mg>": dose, "site": site})


class User:
    def __init__(self, notebook):
        self.notebook, self.page = notebook.run(), notebook.page
        self.form = self.page.locator(".crm-form")

    def upload(self, name, content):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.form.get_by_label("Or upload a file").set_input_files(file)

    def select(self, label, option):
        self.form.get_by_role("combobox", name=label, exact=True).select_option(label=option)

    def tick(self, group, *labels):
        box = self.form.get_by_role("group", name=group, exact=True)
        for label in labels:
            box.get_by_label(label).check()

    def press(self, name):
        self.form.get_by_role("button", name=name).last.click()

    def unfold(self, label):
        self.form.locator("summary", has_text=label).click()

    def sees(self, words):
        expect(self.form).to_contain_text(words)

    def download(self, name):
        with self.page.expect_download() as started:
            self.press(name)
        return started.value.suggested_filename, Path(started.value.path()).read_bytes()

    def comes_back_tomorrow(self):
        expect(self.form).to_have_attribute("aria-busy", "false")
        expect(self.page.locator(".crm-snapshot")).to_contain_text("Odds ratios")
        self.notebook.save().restart().reopen()
        expect(self.page.locator(".crm-snapshot")).to_be_visible()
        self.notebook.run()
        self.sees("Your choices are back")
        self.press("Fit")

    def takes_away(self, expected):
        """The table and the notebook must both have the expected odds ratios."""
        ratios = expected.odds_ratios().to_frame()["estimate"].tolist()
        self.sees(f"{ratios[0]:.4f}")
        self.select("Table format", "CSV")
        table = pd.read_csv(io.BytesIO(self.download("Download the table")[1]))
        assert table["estimate"].tolist() == pytest.approx(ratios)
        assert self.download("Download the diagram")[1].startswith(b"\x89PNG")
        notebook = nbformat.reads(self.download("Download a notebook")[1].decode(), as_version=4)
        beside_its_data = {"metadata": {"path": str(self.notebook.path.parent)}}
        NotebookClient(notebook, resources=beside_its_data).execute()
        outputs = str([cell.get("outputs") for cell in notebook.cells])
        assert all(f"{ratio:.4f}" in outputs for ratio in ratios) and "not the file" not in outputs


@pytest.fixture
def new_user(open_notebook, lab):
    (lab.root / "workbench.json").unlink(missing_ok=True)
    return lambda **link: User(open_notebook(STORED, **link))


def test_an_untidy_csv_over_a_slow_link(new_user):
    data = patients()
    typed = data.assign(**{"Patient ID": range(1, 301)})
    typed.loc[:2, "dose <mg>"] = [-9, -8, -9]
    text = "Étude 7\n\n" + typed.to_csv(index=False, sep=";", decimal=",")
    user = new_user(delay=0.2)
    user.upload("trial.csv", text.encode("cp1252"))
    user.sees("trial.csv: 300 rows")
    user.sees('"Patient ID" looks like an ID')
    user.sees("-9 in 2 rows, -8 in 1 row")
    user.select("Outcome", "pain")
    user.press("Move None up")
    user.tick("Results describe", "continuing")
    user.tick("Covariates", "dose <mg>", "site")
    user.unfold("Columns:")
    user.select("Column", "dose <mg>")
    user.form.get_by_label("Missing codes").press_sequentially("-9, -8")
    user.press("Fit")
    user.sees("no finite estimate")
    user.press("Use Firth's penalty")
    user.comes_back_tomorrow()
    options = {"event": "continue", "levels": LEVELS, "firth": True}
    user.takes_away(crm.fit("pain ~ `dose <mg>` + site", data[3:], **options))


def test_a_workbook_with_two_sheets(new_user):
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        patients(seed=1).to_excel(book, sheet_name="pilot", index=False)
        patients(400).to_excel(book, sheet_name="main", index=False, startrow=2)
    user = new_user()
    user.upload("study.xlsx", file.getvalue())
    user.sees("The workbook has the sheets")
    user.select("Sheet", "main")
    user.sees("sheet main: 400 rows")
    user.select("Outcome", "pain")
    user.form.get_by_role("button", name="Move Mild down").press("ArrowDown")
    user.tick("Results describe", "stopping")
    user.tick("Covariates", "site")
    user.press("Fit")
    user.press("Give site one slope for all gates")
    expect(user.form.get_by_role("group", name="One slope").get_by_label("site")).to_be_checked()
    user.comes_back_tomorrow()
    options = {"event": "stop", "levels": LEVELS, "common": True}
    user.takes_away(crm.fit("pain ~ site", patients(400), **options))
    user.tick("Covariates", "dose <mg>")
    user.sees("out of date")
    expect(user.form.get_by_role("button", name="Download the table")).to_be_disabled()


def test_a_labelled_stata_file(new_user, tmp_path):
    data = patients().assign(age=np.random.default_rng(2).integers(60, 90, 300))
    sites = ["east", "north", "west"]
    coded = data[["age"]].assign(
        pain=data["pain"].map(LEVELS.index), site=data["site"].map(sites.index)
    )
    coded.loc[:3, "pain"] = 9
    labels = {"pain": {**dict(enumerate(LEVELS)), 9: "Refused"}, "site": dict(enumerate(sites))}
    labels["age"] = {89: "89 or older"}
    pyreadstat.write_dta(coded, tmp_path / "survey.dta", variable_value_labels=labels)
    user = new_user()
    user.upload("survey.dta", (tmp_path / "survey.dta").read_bytes())
    user.press('Make "Refused" missing in pain')
    user.press("Use the codes of age")
    user.select("Outcome", "pain")
    user.tick("Results describe", "continuing")
    user.tick("Covariates", "age", "site")
    user.press("Fit")
    user.sees("no finite estimate")
    user.unfold("Columns:")
    user.select("Column", "site")
    user.tick("Groups to merge or leave out", "north", "west")
    user.form.get_by_label("Name for the merged groups").fill("inland")
    user.page.keyboard.press("Enter")
    user.select("Reference group", "inland")
    user.press("Fit")
    user.comes_back_tomorrow()
    user.sees("site: east vs inland")
    word = docx.Document(io.BytesIO(user.download("Download the table")[1]))
    assert "site: east vs inland" in [row.cells[0].text for row in word.tables[0].rows]
    data["east"] = data["site"] == "east"
    user.takes_away(crm.fit("pain ~ age + east", data[4:], event="continue", levels=LEVELS))


def test_a_large_upload_is_kept_whole_and_long_work_shows_progress(new_user, lab):
    content = patients(800_000).to_csv(index=False).encode()
    assert len(content) > 10 * 2**20  # which Jupyter does not take as one message
    user = new_user()
    user.form.evaluate(
        """form => { window.said = []; const notice = form.querySelector(".crm-notice");
        new MutationObserver(() => said.push(notice.textContent))
            .observe(notice, {childList: true}) }"""
    )
    user.upload("census.csv", content)
    user.sees("census.csv: 800,000 rows")
    assert (lab.root / "census.csv").read_bytes() == content
    user.select("Outcome", "pain")
    user.press("Move None up")
    user.tick("Results describe", "continuing")
    user.tick("Covariates", "dose <mg>")
    user.press("Fit")
    user.sees("Odds ratios for continuing")
    assert {"Reading census.csv", "Fitting"} <= set(user.page.evaluate("said"))
    expect(user.form.locator(".crm-notice")).to_be_empty()
