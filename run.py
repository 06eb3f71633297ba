"""Set crm_nb up in .venv, then open, test or refresh its notebooks. Needs only Python 3.11+.

  python run.py lab [JUPYTER OPTIONS]    open JupyterLab on the start page
  python run.py test [PYTEST OPTIONS]    run the tests, the doctests and the notebooks
  python run.py refresh [NOTEBOOK ...]   execute notebooks and store their outputs

Add --current-env to use this Python as it is, and install nothing.
"""

import os
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
EXTRAS = {"lab": "lab", "test": "test", "refresh": "lab"}
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


def set_up(extra: str) -> str:
    """The Python of .venv, with the package installed. Quick when nothing has changed."""
    python = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp = VENV / f"installed-{extra}"
    # The path is part of the stamp because an editable install points at this folder.
    wanted = os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()
    if python.exists() and stamp.exists() and stamp.read_bytes() == wanted:
        return str(python)
    print("Installing into .venv. The first time takes a few minutes.", flush=True)
    if not python.exists():
        try:
            venv.create(VENV, with_pip=True, symlinks=os.name != "nt", clear=True)
        except (OSError, subprocess.CalledProcessError, SystemExit):
            shutil.rmtree(VENV, ignore_errors=True)
            sys.exit("Could not make .venv. On Debian or Ubuntu, install python3-venv first.")
    pip = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "--editable", f".[{extra}]"], cwd=ROOT):
        sys.exit("The installation failed; pip's message is above. Mend that and run this again.")
    stamp.write_bytes(wanted)
    return str(python)


def refresh(path: Path) -> None:
    """Execute a notebook, and store it without anything that differs from run to run."""
    import nbformat
    from jupyter_client import AsyncKernelManager
    from jupyter_client.kernelspec import KernelSpecManager
    from nbclient import NotebookClient

    notebook = nbformat.read(path, as_version=4)
    # With no kernel folders to search, "python3" can only mean this interpreter.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(notebook, km=kernel, record_timing=False, coalesce_streams=True)
    client.execute(cwd=path.parent, cleanup_kc=True)
    notebook.metadata.pop("widgets", None)
    notebook.metadata.kernelspec = {
        "display_name": "Python 3 (ipykernel)",
        "language": "python",
        "name": "python3",
    }
    notebook.metadata.language_info = {"name": "python"}
    for cell in notebook.cells:
        cell.metadata.pop("execution", None)
        for output in cell.get("outputs", []):
            # Without its view, a stored widget shows its snapshot and not "model not found".
            output.get("data", {}).pop(WIDGET_VIEW, None)
    path.write_text(nbformat.writes(notebook) + "\n", encoding="utf-8", newline="\n")


def main(arguments: list[str]) -> int:
    """Run one command, and give its exit status."""
    current_env = "--current-env" in arguments
    command, *options = [word for word in arguments if word != "--current-env"] or ["--help"]
    if command not in EXTRAS:
        print(__doc__)
        return 0 if command in ("-h", "--help") else 2
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"crm_nb needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    if command == "refresh" and current_env:
        paths = [Path(name) for name in options] or sorted(ROOT.glob("notebooks/*.ipynb"))
        for path in paths:
            if not path.is_file():
                sys.exit(f"There is no notebook {path}. Give its path, or none to refresh all.")
            print(path.name, flush=True)
            refresh(path)
        return 0
    python = sys.executable if current_env else set_up(EXTRAS[command])
    if command == "refresh":
        return subprocess.call([python, __file__, "refresh", "--current-env", *options])
    start_page = "--LabApp.default_url=/lab/tree/notebooks/00-start.ipynb"
    settings = f"--LabApp.app_settings_dir={ROOT / 'binder' / 'settings'}"  # renders Markdown links
    module = ["jupyterlab", start_page, settings] if command == "lab" else ["pytest"]
    # Ctrl-C is the child's to answer: JupyterLab asks before it shuts down.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call([python, "-m", *module, *options], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
