"""Times every public feature on a small and a large input, and measures memory.

python benchmarks/features.py [--huge]
"""

import argparse
import subprocess
import sys
import time
import tracemalloc
from contextlib import suppress

import numpy as np
import samples
from matplotlib import pyplot

import crm_nb as crm


def seconds(job, runs=3):
    times = []
    while len(times) < runs and sum(times) < 4:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def fit(data, **options):
    return crm.fit(samples.formula(data), data, event="continue", **options)


def refused(data):
    with suppress(crm.CrmError):
        fit(data)
        raise AssertionError("the fit should have been refused")


def features(data):
    f = fit(data.assign(g=data.index % 4))
    design = data.assign(c=np.arange(len(data)) % (len(data) // 50), w=1 + data.index % 7)
    separated = data.assign(x1=(data["y"] == 3) * (data.index % 50 == 0))
    common = fit(data, common=True)
    spells = data.assign(time=data["y"] + 1, event=data.index % 3 > 0)
    timed = crm.fit("Surv(time, event) ~ x0 + x1", spells, event="stop", common=True)
    return {
        "fit": lambda: fit(data).se,
        "fit, weights and clusters": lambda: fit(design, weights="w", cluster="c").se,
        "fit, a trend": lambda: fit(data, common=True, trend={"x1": "gate"}).se,
        "fit, Firth": lambda: fit(data, firth=True).se,
        "naming separation": lambda: refused(separated),
        "predict": lambda: f.predict(data),
        "predictions": lambda: crm.predictions(f, data),
        "simulate": lambda: f.model.simulate(data, rng=0),
        "at, averaged": lambda: f.at(x1=0),
        "marginal_effects, one variable": lambda: crm.marginal_effects(f, "x1"),
        "marginal_effects by group": lambda: crm.marginal_effects(f, "x1", by="g", kind="continue"),
        "decompose": lambda: crm.decompose(f, "x1"),
        "profile intervals, one term": lambda: f.confint("profile", terms="x1"),
        "check_common_slopes": lambda: crm.check_common_slopes(f),
        "check_terms": lambda: crm.check_terms(f),
        "compare": lambda: crm.compare(common, f),
        "goodness_of_fit": lambda: crm.goodness_of_fit(f),
        "residuals": lambda: crm.residuals(f, rng=0),
        "calibration_plot": lambda: pyplot.close(crm.calibration_plot(f)[0].figure),
        "plot": lambda: pyplot.close(f.plot("x1")[0].figure),
        "summary and odds ratios as HTML": lambda: f._repr_html_() + f.odds_ratios().to_html(),
        "sensitivity, one SD": lambda: crm.sensitivity(common, sd=[1]),
        "median_time": lambda: crm.median_time(timed),
        "opening an explorer": lambda: crm.explore(f),
        "regression_table as Word": lambda: crm.regression_table([common, f]).to_bytes(".docx"),
    }


def in_fits(title, data, work):
    """Each run has a new fit, so that nothing is cached."""
    fits = [fit(data) for _ in range(3)]
    took = seconds(lambda: work(fits.pop()))
    print(f"| {title} | {took:.3g} s | {took / seconds(lambda: fit(data).se):.1f} |", flush=True)


def import_seconds():
    code = (
        "import numpy, pandas, scipy.linalg, scipy.special, time\n"
        "start = time.perf_counter()\nimport crm_nb\nprint(time.perf_counter() - start)"
    )
    return np.median(
        [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5)]
    )


def scaling(rows, levels):
    data = samples.numeric(rows, 20, levels, seed=1)
    tracemalloc.start()
    fit(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    share = peak / (rows * 21 * 8)
    took = seconds(lambda: fit(data))
    print(f"| {rows:,} x 20 x {levels} | {took:.3g} s | {peak / 1e6:,.0f} MB | {share:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--huge", action="store_true", help="add 10 million rows (5 GB)")
    huge = parser.parse_args().huge
    pyplot.switch_backend("agg")
    small = features(samples.numeric(2_000, 4, 6, seed=1))
    large = features(samples.numeric(1_000_000, 20, 5, seed=1))
    print("| feature | 2,000 x 4 x 6 | 1M x 20 x 5 | in fits |\n|---|---|---|---|")
    unit = None
    for name in small:
        quick, slow = seconds(small[name]), seconds(large[name])
        unit = unit or slow
        print(f"| {name} | {1e3 * quick:.3g} ms | {slow:.3g} s | {slow / unit:.1f} |", flush=True)
    print("\n| work | time | in fits |\n|---|---|---|")
    in_fits(
        "all marginal effects, 100,000 x 8 x 60",
        samples.numeric(100_000, 8, 60),
        crm.marginal_effects,
    )
    for groups in (800, 2_500):
        data = samples.factors(400 * groups, (groups,), levels=2)
        in_fits(f"odds_ratios, {groups:,} groups", data, crm.Fit.odds_ratios)
    print(f"\nImport adds {import_seconds():.3f} s to NumPy, pandas and SciPy.\n")
    print("| fit | time | extra peak memory | in design matrices |\n|---|---|---|---|")
    for rows, levels in [(1_000_000, 5), (1_000_000, 50), *([(10_000_000, 5)] if huge else [])]:
        scaling(rows, levels)


if __name__ == "__main__":
    main()
