import pytest

import crm_nb as crm


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def bench(empty_folder):
    return crm.workbench()
