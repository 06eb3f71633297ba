import ast
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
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


def test_modules_import_in_no_circle():
    names = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in MODULES
    }
    names = {name.removesuffix(".__init__"): path for name, path in names.items()}

    def module(parts):
        prefixes = (".".join(parts[:end]) for end in range(len(parts), 0, -1))
        return next((prefix for prefix in prefixes if prefix in names), None)

    graph = {name: set(map(module, imports(path))) - {None, name} for name, path in names.items()}
    assert set(TopologicalSorter(graph).static_order()) == set(names)


@pytest.mark.parametrize("path", MODULES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_a_module_reads_no_private_name_of_another(path):
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    stored = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    own |= {node.id if isinstance(node, ast.Name) else getattr(node, "attr", "") for node in stored}
    read = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    read |= {parts[-1] for parts in imports(path) if parts[0] == "crm_nb"}
    # Named tuples and Jupyter's display protocol spell public names with an underscore.
    private = {name for name in read if name.startswith("_") and not name.endswith("_")}
    assert private - own - {"_replace", "_fields", "_asdict"} == set()


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    assert crm.__version__ == project["project"]["version"]
