"""A form in a notebook is two outputs: the live view, and a snapshot that it hides."""

from typing import Any

from IPython.display import DisplayHandle, display

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
# A saved view has no model after a restart. The snapshot after it then hides its complaint.
_HIDE_DEAD_VIEW = (
    "<style>.jp-OutputArea-child:has(+.jp-OutputArea-child .crm-snapshot):not(:has(.crm-form))"
    "{display:none!important}</style>"
)


def view_bundle(model_id: str) -> dict[str, Any]:
    return {WIDGET_VIEW: {"version_major": 2, "version_minor": 0, "model_id": model_id}}


def snapshot_bundle(html: str, text: str, latex: str) -> dict[str, str]:
    html = f'<div class="crm-snapshot">{html}</div>'
    return {"text/html": html, "text/latex": latex, "text/plain": text}


class Outputs:
    """Every place where one form is on display."""

    def __init__(self) -> None:
        self._snapshots: list[DisplayHandle] = []
        self._stored: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._snapshots)

    def add(self, model_id: str, metadata: dict[str, Any], snapshot: dict[str, str]) -> None:
        self.renew(snapshot)
        display(view_bundle(model_id) | {"text/plain": ""}, metadata=metadata, raw=True)
        self._snapshots.append(display(self._stored, raw=True, display_id=True))

    def renew(self, snapshot: dict[str, str]) -> None:
        bundle = snapshot | {"text/html": snapshot["text/html"] + _HIDE_DEAD_VIEW}
        if bundle != self._stored:
            self._stored = bundle
            for output in self._snapshots:
                output.update(bundle, raw=True)
