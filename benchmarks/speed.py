"""Time and peak memory of every method and command, small and large. Run it on an idle machine.

python benchmarks/speed.py [functions] [commands] [threads] [peers]

Each table is printed, and written into docs/figures.md.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SMALL_AND_LARGE = {
    "particles.read": (40_000, 400_000),
    "particles.fit": (4000, 1_000_000),
    "particles.fit_abc": (400, 4000),
    "particles.measure": (1500, 4900),
    "lidar.reconstruct": (200, 632),
    "lidar.reconstruct_layers": (100, 316),
    "lidar.stochastic_em": (63, 200),
    "lidar.matched_filter": (63, 200),
    "ridges.decompose": (500, 100_000, 1_000_000),
    "ridges.track": (100_000, 1_000_000),
    "ridges.pitch": (100_000, 1_000_000),
    "ridges.events": (1_000_000, 10_000_000),
    "ridges.harmonics": (20_000, 200_000),
    "ridges.pseudo_bayes": (5000, 50_000),
}
COMMANDS = {
    "particles": ("--count 1000", "outlines.csv", ["fit", "abc --steps 5000"]),
    "lidar": (
        "--shape 64 64",
        "scan.npz",
        ["reconstruct --irf irf.npy", "em --irf irf.npy", "matched-filter --irf irf.npy"],
    ),
    "ridges": (
        "--rate 8000",
        "signal.csv",
        ["decompose", "track", "pitch", "events", "pseudo-bayes", "harmonics --band 500 1000 --orders 1-2"],
    ),
}


def job(name, size, folder):
    """Return a call that does some work of that size: rows, pixels a side, or samples."""
    import numpy as np

    import unseen

    instrument, verb = name.split(".")
    module, rng = getattr(unseen, instrument), np.random.default_rng(1)
    method = getattr(module, verb)
    if verb == "read":
        np.savetxt(
            folder / "table.csv",
            rng.gamma(4, 1, (size, 8)),
            "%.4f",
            ",",
            header="a,b,Major,Minor,c,d,e,f",
            comments="",
        )
        return lambda: method(folder / "table.csv")
    if verb == "measure":
        y, x = np.ogrid[:100, :100]
        frame = np.tile(
            (200 - 180 / (1 + np.exp(np.hypot(x - 50, 1.3 * (y - 50)) - 20))).astype(np.uint8),
            (size // 100,) * 2,
        )
        frame += rng.integers(5, size=frame.shape, dtype=np.uint8)
        return lambda: method(frame)
    if instrument == "particles":
        outlines = module.simulate(size, noise=0.002, seed=1)[0]
        return lambda: method(outlines)
    if instrument == "lidar":
        scan, truth = module.simulate((size, size), msc=5, sbr=1, seed=1)
        return lambda: method(scan, truth.irf)
    if verb in ("pitch", "events"):
        time = np.arange(size)
        phase = 2 * np.pi * np.cumsum(0.01 + 0.002 * np.sin(time / 2000))
        voice = (time % 20_000 < 8000) * sum(np.cos(k * phase) / k for k in (1, 2, 3))
        recording = module.Recording((voice + rng.normal(0, 0.1, size)).astype(np.float32))
        return lambda: method(recording)
    if verb == "harmonics":
        turns = np.cumsum(np.linspace(0.02, 0.06, size))
        recording = module.Recording(
            sum(np.cos(2 * np.pi * k * turns) for k in (1, 2, 3)) + rng.normal(size=size)
        )
        return lambda: method(recording, band=(0.01, 0.08), orders=[1, 2, 3])
    recording = module.simulate(size, family="paper" if size <= 500 else "wandering", seed=1)[0]
    return lambda: method(recording, **({} if verb == "decompose" else {"count": 3}))


def wall(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure_here(name, size):
    with tempfile.TemporaryDirectory() as folder:
        work = job(name, size, Path(folder))
        first = wall(work)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
        print(json.dumps([first, wall(work) if first < 6 else "", peak]))


def launch(*words, folder=None, **settings):
    return subprocess.run(
        [sys.executable, *map(str, words)],
        cwd=folder,
        env=os.environ | settings,
        capture_output=True,
        check=True,
    ).stdout


def function_rows():
    for name, sizes in SMALL_AND_LARGE.items():
        for size in sizes:
            yield [f"`{name}`", f"{size:,}", *json.loads(launch(__file__, "--one", name, size))]


def command_rows():
    yield [
        "Importing numba, xarray, h5netcdf and matplotlib",
        "",
        min(
            wall(lambda: launch("-c", "import numba, xarray, h5netcdf, matplotlib.figure")) for _ in range(3)
        ),
    ]
    yield ["`unseen --help`", "", min(wall(lambda: launch("-m", "unseen", "--help")) for _ in range(3))]
    for instrument, (options, file, verbs) in COMMANDS.items():
        with tempfile.TemporaryDirectory() as folder:
            launch("-m", "unseen", instrument, "simulate", "--out", folder, *options.split())
            for number, verb in enumerate(verbs):
                words = "-m", "unseen", instrument, *verb.split(), file, "--out", f"out{number}"
                cache = f"{folder}/cache{number}"
                times = [
                    wall(lambda w=words, c=cache, f=folder: launch(*w, folder=f, NUMBA_CACHE_DIR=c))
                    for _ in range(2)
                ]
                yield [f"`unseen {instrument} {verb.split()[0]}`", *times]


def thread_rows():
    work = job("lidar.reconstruct", 400, None)
    work()
    for threads in "12":
        os.environ["UNSEEN_THREADS"] = threads
        yield [threads, min(wall(work) for _ in range(2))]
    del os.environ["UNSEEN_THREADS"]


def peer_rows():
    from common import NAMED, timed
    from peers import peak_tracking, pyabc_fit

    from unseen import particles, ridges

    outlines = particles.simulate(seed=1)[0]
    theirs = timed(pyabc_fit, outlines)[1]
    for label, options in (("named distributions", NAMED), ("no settings", {})):
        ours = min(timed(particles.fit, outlines, **options)[1] for _ in range(2))
        yield [f"`fit`, {label}, 4,000 outlines", ours, "pyABC", theirs, theirs / ours]
    for length in (2000, 100_000):  # The first compiles both.
        recording = ridges.simulate(length, family="wandering", seed=1)[0]
        ours, theirs = (
            timed(ridges.decompose, recording)[1],
            timed(peak_tracking, recording.samples, 3, bins=256, half_width=6)[1],
        )
    yield ["`decompose`, 100,000 samples", ours, "ssqueezepy", theirs, theirs / ours]


if sys.argv[1:2] == ["--one"]:
    measure_here(sys.argv[2], int(sys.argv[3]))
else:
    from common import markdown, rewrite

    tables = {
        "functions": (
            ["", "size", "first call, s", "later calls, s", "peak of the process, MB"],
            function_rows,
        ),
        "commands": (["", "first run, compiling, s", "later runs, s"], command_rows),
        "threads": (["threads", "`reconstruct` on 400 x 400, s"], thread_rows),
        "peers": (["", "CPU s", "peer", "its CPU s", "ratio"], peer_rows),
    }
    # In this order: a child process inherits the peak memory of its parent, which the peers raise.
    for title in [title for title in tables if title in (sys.argv[1:] or tables)]:
        table = markdown(tables[title][0], tables[title][1]())
        print(table, flush=True)
        rewrite(title, table)
