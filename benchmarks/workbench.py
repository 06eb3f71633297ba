"""Times the workbench beside the library calls that it makes: `python benchmarks/workbench.py`.

Each figure is the kernel's time for one action, with the form's redrawing and saving.
"""

import os
import tempfile
from statistics import median
from time import perf_counter

import numpy as np
import pandas as pd

import crm_nb as crm

SIZES = {"small": (2_000, 10), "long": (1_000_000, 10), "wide": (5_000, 2_000)}
LEVELS = ["none", "mild", "marked", "severe"]
COVARIATES = ["region", "age", "x0", "x1"]


def survey(rows, columns):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(rows, columns - 4)).round(3)).add_prefix("x")
    grade = np.take(LEVELS, np.digitize(data["x0"] + rng.logistic(size=rows), [-1, 0, 1]))
    age = np.where(rng.random(rows) < 0.02, -9, rng.integers(18, 90, rows))
    first = {"id": np.arange(rows), "grade": grade, "region": rng.choice(list("abcde"), rows)}
    return pd.concat([pd.DataFrame(first | {"age": age}), data], axis=1)


def milliseconds(action):
    start = perf_counter()
    action()
    return 1000 * (perf_counter() - start)


def measure(name, data):
    content, bench = data.to_csv(index=False).encode(), crm.workbench(save=f"{name}.json")
    times = {"upload": milliseconds(lambda: bench.press("upload", f"{name}.csv", content))}
    times["read_table alone"] = milliseconds(lambda: crm.read_table(f"{name}.csv"))
    times["choose the outcome"] = milliseconds(lambda: bench.enter({"outcome": "grade"}))
    bench.enter({"levels": LEVELS, "event": "continue", "column": "age"})
    times["tick covariates"] = milliseconds(lambda: bench.enter({"covariates": COVARIATES}))
    times["a missing code"] = milliseconds(lambda: bench.enter({"missing in age": "-9"}))
    times["Fit"] = milliseconds(lambda: bench.press("fit"))
    scope = {"crm": crm, "data": bench.data}
    script = bench.study.results.script
    calls = "\n".join([script.fitting, *(output.expression for output in script.outputs)])
    times["its calls alone"] = milliseconds(lambda: exec(calls, scope))
    edits = [{"firth": turn % 2 == 0} for turn in range(10)]
    times["any other edit"] = median(milliseconds(lambda e=e: bench.enter(e)) for e in edits)
    times["after a restart"] = milliseconds(lambda: crm.workbench(save=f"{name}.json"))
    return times


def main():
    with tempfile.TemporaryDirectory() as folder:
        home = os.getcwd()
        os.chdir(folder)
        measure("warm", survey(500, 10))  # so that imports are not timed
        table = {f"{r:,} x {c:,}": measure(name, survey(r, c)) for name, (r, c) in SIZES.items()}
        os.chdir(home)
    print("Milliseconds, by rows x columns")
    print(pd.DataFrame(table).round().astype(int).to_string())


if __name__ == "__main__":
    main()
