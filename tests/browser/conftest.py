"""Headless Chromium and a real JupyterLab. `open_notebook(cells)` gives a `Notebook`."""

import os

import pytest
from lab import PATIENCE, Lab, chromium_path, launch


@pytest.fixture(scope="module")
def browser():
    # By module, since Playwright's event loop must be gone before nbval starts its own.
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        path = chromium_path(playwright)
        if path is None:
            reason = "No Chromium found: put it on PATH, or run `playwright install chromium`."
            required = os.environ.get("CRM_NB_REQUIRE_BROWSER") == "1"
            (pytest.fail if required else pytest.skip)(reason)
        with launch(playwright, path) as chromium:
            yield chromium


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    with Lab(browser, tmp_path_factory.mktemp("lab")) as server:
        yield server


@pytest.fixture
def open_notebook(lab):
    yield lab.open
    lab.close_notebooks()
