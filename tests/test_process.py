"""Behaviour that shows only in a process of its own."""

import signal
import subprocess
import sys
import time

import pytest

ENDLESS_FIT = """
import numpy as np
from sklearn_mvcbcs import MvCBayesianPursuit
X = np.random.default_rng(0).normal(size=(200, 500))
MvCBayesianPursuit().fit(X, X[:, 0])
print("started", flush=True)
y = X[:, :{n_jobs}] + X[::-1, :1]
MvCBayesianPursuit(n_sweeps=10**8, n_jobs={n_jobs}).fit(X, y)
"""

# numba looks for a cache folder by creating a temporary file in each candidate.
NOTHING_WRITABLE = """
import tempfile
def refuse(*args, **kwargs):
    raise PermissionError("read-only file system")
tempfile.TemporaryFile = refuse
from sklearn_mvcbcs._engine import driver, standardise
import numpy as np
assert driver.fit_targets.stats.cache_path is None
columns, norms = np.array([[3.0, 4.0]]), np.empty(1)
rows = np.empty((0, 0)), np.ones(2), np.empty(0)
standardise.standardise(*rows, columns, np.empty(1), norms)
print(round(norms[0]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Sends a POSIX signal.")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_a_fit_that_would_take_hours(n_jobs):
    # A test run in the background would pass on an ignored SIGINT.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-c", listen + ENDLESS_FIT.format(n_jobs=n_jobs)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert process.stdout.readline() == "started\n"
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[1].endswith("KeyboardInterrupt\n")
        finally:
            process.kill()


def test_compiles_where_no_folder_is_writable():
    command = [sys.executable, "-c", NOTHING_WRITABLE]
    assert (
        subprocess.run(command, capture_output=True, text=True, check=True).stdout
        == "5\n"
    )
