import os
import subprocess
import sys
from threading import Event, Thread

from threadpoolctl import threadpool_info

from crm_nb.core.parallel import serial_blas


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_fits_give_blas_its_threads_back():
    """The first to start is the first to end, which is when nested limits would unwind wrongly."""
    inside, leave = Event(), Event()

    def first():
        with serial_blas():
            inside.set()
            leave.wait()

    before, thread = blas_threads(), Thread(target=first)
    thread.start()
    inside.wait()
    during = blas_threads()
    with serial_blas():
        leave.set()
        thread.join()
    assert 1 in during
    assert blas_threads() == before


def test_one_thread_starts_no_thread():
    code = """
import threading, numpy as np, crm_nb as crm
def refuse(self): raise RuntimeError("can't start new thread")
threading.Thread.start = refuse
rng = np.random.default_rng(0)
data = {"x": rng.normal(size=300_000), "y": rng.integers(3, size=300_000)}
f = crm.fit("y ~ x", data, event="stop", robust=True)
print(len(crm.marginal_effects(f).to_frame()), len(crm.predictions(f).to_frame()))
"""
    limits = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=os.environ | limits)
    assert printed.split() == [b"3", b"900000"]
