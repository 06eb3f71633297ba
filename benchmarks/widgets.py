"""Time the explorers in a real JupyterLab: python benchmarks/widgets.py [--presses 30]

Reports the kernel's time for a move, then key press to new picture and blank frames in a drag,
beside `interact` with a matplotlib drawing of the same diagram and table, and beside a widget
that draws nothing but a number, which shows what Jupyter's own round trip takes. An explorer has
drawn ahead for an arrow key, but not for a jump with Page Up or Page Down.
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "browser"))
from lab import Lab, chromium_path, launch

EXPLORER = """
import crm_nb as crm
levels = ["no secondary", "secondary", "bachelor", "graduate"]
crm.explore(crm.Gates.from_continue_probs([0.5, 0.5, 0.3], levels))
"""
INTERACT = """
import matplotlib.pyplot as plt
from ipywidgets import interact

@interact(first=(0, 1, 0.01), second=(0, 1, 0.01), third=(0, 1, 0.01))
def draw(first=0.5, second=0.5, third=0.3):
    go = [first, second, third]
    reach = [1, first, first * second, first * second * third, 0]
    figure, (ax, under) = plt.subplots(2, figsize=(6.8, 4.4), height_ratios=[2, 1])
    rows = []
    for k, level in enumerate(levels):
        share = reach[k] - reach[k + 1]
        ax.fill_between([k - 1, k], -reach[k], 0, color="C0")
        ax.plot([k, k + 0.4, k + 0.4], [share / 2 - reach[k]] * 2 + [-1.2], "C1", lw=40 * share)
        ax.text(k + 0.4, -1.8, f"{share:.1%}\\n{level}", ha="center")
        if k < 3:
            ax.text(k, 0.1, f"Gate {k + 1}\\nbeyond {level}\\n{go[k]:.2f}", ha="center")
        rows.append([level, f"{go[k]:.4f}" if k < 3 else "", f"{reach[k]:.4f}", f"{share:.4f}"])
    under.table(rows, colLabels=["Level", "Continue", "Reach", "End here"], loc="center")
    ax.set_ylim(-2, 1)
    ax.axis("off")
    under.axis("off")
    plt.show()
"""
# The least that any widget can take, if Python is to answer: it draws one number.
ROUND_TRIP = """
import ipywidgets

slider, shown = ipywidgets.IntSlider(50), ipywidgets.HTML()
svg = '<svg height="20"><text role="img" aria-label="{0}" y="15">{0}</text></svg>'
ipywidgets.dlink((slider, "value"), (shown, "value"), svg.format)
ipywidgets.VBox([slider, shown])
"""
KERNEL = """
import time
import numpy as np
import pandas as pd

men = crm.datasets.load("nls_young_men")
rng = np.random.default_rng(0)
wide = pd.DataFrame(rng.normal(size=(100_000, 50))).add_prefix("x")
formula = "y ~ " + " + ".join(wide)
wide["y"] = rng.integers(0, 5, len(wide))
wide["level"] = rng.integers(0, 12, len(wide))
simple = "attainment ~ father_years"
spline = "attainment ~ bs(father_years, df=4) + C(south) + black"
for name, subject, control, *mode in [
    ("Gates, 4 levels", crm.Gates.from_counts([40, 30, 20, 10]), "gate 1"),
    ("Gates, 12 levels", crm.Gates.from_counts([100] * 12), "gate 1"),
    ("Gates, 500 levels", crm.Gates.from_counts([100] * 500), "gate 1"),
    ("Model", crm.Model([-1, 0.4], {"x": [0.8, -0.5]}, event="stop"), "x 1"),
    ("Fit, spline and factor", crm.fit(spline, men, event="continue"), "father_years value"),
    ("Fit, 100,000 x 50", crm.fit(formula, wide, event="continue"), "x0 value"),
    ("Fit, 12 levels", crm.fit("level ~ x0", wide[:2000], event="stop"), "x0 value"),
    ("Fit by hand", crm.fit(simple, men, event="continue"), "Intercept 1", "by hand"),
]:
    start = time.perf_counter()
    explorer = crm.explore(subject, *mode)
    opening, moves = time.perf_counter() - start, []
    if "pin" in explorer.controls:
        explorer.controls["pin"].value = True
    for move in range(1, 61):
        # As a browser's message, with a new value each time so that no picture is remembered.
        message = {"view": "", "number": move, "edits": [(control, str(move / 100), move)]}
        start = time.perf_counter()
        explorer._handle_custom_msg(message, [])
        moves.append(time.perf_counter() - start)
        time.sleep(0.02)  # as between key presses, so that messages do not queue
    assert not explorer.alert and not explorer.problems
    print(f"{name:24} opens in {1e3 * opening:5.0f} ms, moves in {1e3 * np.median(moves):.1f} ms")
print("(medians, in the kernel)")
"""

SIZE = (1366, 2100)  # of a window that shows all three
RANDOM = random.Random(0)
HANDLE = ".noUi-handle, [type=range]"
# The picture now on screen in an output area, or null when there is none.
PICTURE = """const picture = area => {
  const shown = area.querySelector('svg [role=img], img');
  const ready = shown && shown.complete !== false && shown.getBoundingClientRect().height > 0;
  return ready ? shown.getAttribute('aria-label') || shown.src : null;
};"""
WATCH_PRESS = f"""area => {{ {PICTURE}
  const before = picture(area);
  window.latency = new Promise(done => addEventListener('keydown', event => {{
    const look = () => [null, before].includes(picture(area))
      ? requestAnimationFrame(look) : done(performance.now() - event.timeStamp);
    requestAnimationFrame(look);
  }}, {{once: true, capture: true}}));
}}"""
WATCH_FRAMES = f"""area => {{ {PICTURE}
  const seen = window.seen = [];
  const look = () => {{
    seen.push(picture(area) === null);
    if (window.seen === seen) requestAnimationFrame(look);
  }};
  look();
}}"""


def press(page, area, key):
    """The pause varies, so that presses fall anywhere between two of the screen's frames."""
    area.locator(HANDLE).first.focus()
    page.wait_for_timeout(600 + RANDOM.uniform(0, 50))
    area.evaluate(WATCH_PRESS)
    page.keyboard.press(key)
    return page.evaluate("window.latency")


def blank_frames(page, area):
    handle = area.locator(HANDLE).first
    handle.hover()
    box = handle.bounding_box()
    middle = box["x"] + box["width"] / 2
    page.mouse.down()
    area.evaluate(WATCH_FRAMES)
    for step in range(40):
        page.mouse.move(middle + step, box["y"] + 5)
        page.wait_for_timeout(30)
    page.mouse.up()
    frames = page.evaluate("() => { const seen = window.seen; window.seen = null; return seen }")
    return f"{sum(frames)} of {len(frames)} frames blank in a drag"


def compare(notebook, presses):
    page, steps, jumps = notebook.page, ("ArrowRight", "ArrowLeft"), ("PageUp", "PageDown")
    cases = {
        "explore": (notebook.output(0), steps),
        "explore, a jump": (notebook.output(0), jumps),
        "interact": (notebook.output(1), steps),
        "one number": (notebook.output(2), steps),
    }
    notebook.output(1).locator("img").wait_for()
    times = {name: [] for name in cases}
    for count in range(presses):
        for name, (area, keys) in cases.items():
            times[name].append(press(page, area, keys[count % 2]))
    for name, (area, _) in cases.items():
        took, ratio = median(times[name]), median(times["interact"]) / median(times[name])
        print(
            f"  {name:16} {took:4.0f} ms to the picture ({ratio:.1f}x); {blank_frames(page, area)}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presses", type=int, default=30)
    presses = parser.parse_args().presses
    with (
        tempfile.TemporaryDirectory() as folder,
        sync_playwright() as playwright,
        launch(playwright, chromium_path(playwright)) as browser,
        Lab(browser, folder) as lab,
    ):
        notebook = lab.open(["import crm_nb as crm" + KERNEL]).run()
        notebook.output(0).get_by_text("medians").wait_for()
        print(notebook.output(0).inner_text())
        lab.close_notebooks()

        for delay in (0, 0.2):
            print(f"With {1e3 * delay:.0f} ms added to each round trip:")
            compare(
                lab.open([EXPLORER, INTERACT, ROUND_TRIP], size=SIZE, delay=delay).run(), presses
            )
            lab.close_notebooks()


if __name__ == "__main__":
    main()
