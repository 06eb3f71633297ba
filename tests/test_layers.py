import ast
import subprocess
import sys
from pathlib import Path

import pytest

import crm_nb as crm

PACKAGE = Path(crm.__file__).parent
LAYERS = [
    "errors",
    "levels",
    "core",
    "display",
    "design",
    "gates",
    "model",
    "fitting",
    "inference",
    "data",
    "widgets",
    "worksheets",
]
MODULES = [path for path in sorted(PACKAGE.rglob("*.py")) if path != PACKAGE / "__init__.py"]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)


@pytest.mark.parametrize("path", MODULES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_a_module_imports_only_from_layers_above(path):
    layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    for package, *inside in imports(path):
        assert package != "formulaic" or layer == "design"
        if package == "crm_nb" and inside:
            assert LAYERS.index(inside[0]) <= LAYERS.index(layer)


def test_import_leaves_slow_packages_for_later():
    code = "import sys, crm_nb; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    slow = {"formulaic", "ipywidgets", "IPython", "matplotlib", "scipy.optimize", "scipy.stats"}
    assert not slow & set(loaded)


@pytest.mark.parametrize("name", crm.__all__)
def test_every_public_name_has_an_example(name):
    assert ">>>" in (crm.datasets.load if name == "datasets" else getattr(crm, name)).__doc__
