"""Times `read_table` beside pandas' own readers, on files that both read alike.

python benchmarks/reading.py [--rows 500000]
"""

import argparse
import io
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import crm_nb as crm

SMALL_ROWS = 200
WORKBOOK_SHARE = 20  # a large workbook has this many times fewer rows than a large CSV
SECONDS_FOR_A_ROW = 4
MOST_ROUNDS = 25


def measurements(rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 10)).round(4)).add_prefix("x")
    return table.assign(y=rng.integers(1, 6, rows))


def survey(rows):
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "id": [f"P{number:07}" for number in range(rows)],
            "degree": rng.choice(["none", "high school", "bachelor", "graduate"], rows),
            "town": rng.choice(["Zürich", "Genève", "Bern", "Basel"], rows),
            "age": rng.integers(18, 90, rows),
            "children": rng.poisson(1.5, rows),
            "income": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(10, 1, rows).round()),
            "weight": rng.gamma(4, 0.25, rows).round(5),
        }
    )


def cases(rows, folder):
    """Each is a name, our reader and pandas' reader, which is told what ours works out."""
    path = Path(folder, "table.csv")
    measurements(rows).to_csv(path, index=False)
    yield "CSV of numbers", lambda: crm.read_table(path), lambda: pd.read_csv(path)
    content = path.read_bytes()
    yield (
        "the same, uploaded",
        lambda: crm.read_table({"content": content}),
        lambda: pd.read_csv(io.BytesIO(content)),
    )
    survey(rows).to_csv(path, index=False)
    yield "CSV with text and gaps", lambda: crm.read_table(path), lambda: pd.read_csv(path)
    german = {"sep": ";", "decimal": ",", "encoding": "cp1252"}
    survey(rows).to_csv(path, index=False, **german)
    yield "the same, from Excel", lambda: crm.read_table(path), lambda: pd.read_csv(path, **german)
    book = Path(folder, "table.xlsx")
    for name, make in (("numbers", measurements), ("text and gaps", survey)):
        make(max(rows // WORKBOOK_SHARE, SMALL_ROWS)).to_excel(book, index=False)
        yield f"workbook of {name}", lambda: crm.read_table(book), lambda: pd.read_excel(book)


def best_times(*readers):
    """The readers take turns, so that a busy spell slows them alike."""
    rounds = []
    while len(rounds) < MOST_ROUNDS and np.sum(rounds) < SECONDS_FOR_A_ROW:
        rounds.append([])
        for read in readers:
            start = time.perf_counter()
            read()
            rounds[-1].append(time.perf_counter() - start)
    return np.min(rounds, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    sizes = (SMALL_ROWS, parser.parse_args().rows)
    warnings.filterwarnings("ignore", "The default engine")  # the default is what is timed
    print(f"pandas {pd.__version__}\n")
    print("| file | rows | read_table | pandas | times as fast |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for rows in sizes:
            for name, ours, theirs in cases(rows, folder):
                table = ours()
                pd.testing.assert_frame_equal(table, theirs())
                mine, other = 1000 * best_times(ours, theirs)
                print(
                    f"| {name} | {len(table):,} | {mine:.1f} ms | {other:.1f} ms "
                    f"| {other / mine:.2f} |"
                )


if __name__ == "__main__":
    main()
