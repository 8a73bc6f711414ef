"""The GIL, Ctrl-C, fork, memory and optional dependencies, each in a process of its own."""

import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these need signals and fork")

# A million rows that are seen many times over, so that work can be long without being large.
SETUP = """
import os, signal, threading, time
import bucketwise as bw, numpy as np, pyarrow as pa
piece = pa.table({"t": np.zeros(10**6, "int64"), "k": np.arange(10**6) % 1000, "x": np.ones(10**6)})
SUM = {"x": ("x", "sum")}
"""


def run(script, setup=SETUP):
    done = subprocess.run(
        [sys.executable, "-c", setup + textwrap.dedent(script)], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize(
    "call",
    [
        "bw.group_by(endless, 'k', SUM)",
        "bw.group_by(endless, 'k', SUM, threads=1)",
        "bw.resample(endless, 't', 10, SUM, by='k')",
        "bw.resample(piece, 'k', 1, {'m': ('x', 'median')}, period=10**6)",
        "bw.distinct(endless, 'k')",
        "bw.join(endless, piece.slice(0, 1), 'x', 'anti')",
        "bw.group_by(pa.RecordBatchReader.from_batches(piece.schema, forever()), 'k', SUM)",
    ],
)
def test_ctrl_c_stops_work_that_runs_without_the_gil(call):
    """The signal comes from a Python thread, which could not run if the call held the GIL."""
    script = f"""
        def forever():
            while True:
                yield from piece.to_batches()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        endless = pa.concat_tables([piece] * 200_000 if "join" not in {call!r} else [piece] * 40_000)
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {call}
        except KeyboardInterrupt:
            print("stopped", len(bw.group_by(piece, "k", SUM)))
    """
    assert run(script) == "stopped 1000"


@pytest.mark.parametrize("threads", [None, 3])
def test_threads_work_after_a_fork(threads):
    script = f"""
        large = pa.concat_tables([piece] * 4)
        def work():
            return bw.group_by(large, "k", SUM, threads={threads}), bw.is_in(large["k"], [1])
        expected = work()
        if os.fork() == 0:
            signal.alarm(60)
            os._exit(work() != expected)
        print(os.wait()[1], work() == expected)
    """
    assert run(script) == "0 True"


@pytest.mark.parametrize("call", ["bw.resample(stream, 't', 10**6, SUM)", "bw.group_by(stream, 'k', SUM)"])
def test_a_stream_is_not_held(call):
    script = f"""
        held = []
        def batches():
            for number in range(200):
                held.append(pa.total_allocated_bytes())
                times = pa.compute.add(piece["k"].chunk(0).sort(), number * 1000)
                values = pa.compute.add(piece["x"].chunk(0), 0)
                yield pa.record_batch([times, piece["k"].chunk(0), values], piece.schema)
        import pyarrow.compute
        stream = pa.RecordBatchReader.from_batches(piece.schema, batches())
        print(pa.compute.sum({call}["x"]).as_py(), max(held) < 2**28 * os.cpu_count())
    """
    assert run(script) == "200000000.0 True"


def test_polars_needs_neither_pyarrow_nor_numpy():
    script = """
        import sys
        sys.modules.update(pyarrow=None, numpy=None, pandas=None)
        import bucketwise as bw, polars as pl
        frame = pl.DataFrame({"k": ["a", "a"], "x": [1, 2]})
        print(bw.group_by(frame, "k", {"x": ("x", "sum")}).rows(), bw.is_in(frame["x"], [2]).to_list())
    """
    assert run(script, "") == "[('a', 3)] [False, True]"
