"""Monitoring three signals of a 500 MB MDF4 file, beside reading them with asammdf.

python benchmarks/log_formats.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 3
FORMULA = "always(s0_0 > 1.5 implies eventually[0,2](s0_1 < 3 and {} < 9))"
# Three groups at 1000, 500 and 100 Hz, each with a clock and 38 signals, over 1,000 s.
WRITE = """
import sys, asammdf, numpy as np
rng = np.random.default_rng(0)
with asammdf.MDF(version="4.10") as file:
    for group, rate in enumerate([1000, 500, 100]):
        time = np.arange(1000 * rate) / rate
        waves = [np.sin(time / (k + 1)) * 2 + rng.normal(0, 0.1, time.size) for k in range(38)]
        file.append([asammdf.Signal(wave, time, name=f"s{group}_{k}") for k, wave in enumerate(waves)])
    file.save(sys.argv[1])
"""
READ = "import sys, asammdf; asammdf.MDF(sys.argv[1]).select(sys.argv[2:])"


def cost(*words):
    """Processor seconds and peak megabytes of a whole Python process."""
    process = subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"Exit status {process.returncode}: {words}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def main():
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.mf4")
        cost("-c", WRITE, log)
        print(f"{log.stat().st_size / 1e6:.0f} MB")
        print("| Signals | asammdf | Falsum | Ratio of time | Ratio of memory |")
        for title, third in ("At one rate", "s0_2"), ("At two rates", "s2_0"):
            peer = ["-c", READ, log, "s0_0", "s0_1", third]
            own = ["-m", "falsum", "monitor", FORMULA.format(third), log]
            rounds = [(cost(*peer), cost(*own)) for _ in range(ROUNDS)]
            best = [min(costs) for costs in zip(*rounds, strict=True)]
            cells = [f"{seconds:.2f} s, {megabytes:.0f} MB" for seconds, megabytes in best]
            cells += [f"{ours / theirs:.1f}" for theirs, ours in zip(*best, strict=True)]
            print("|", " | ".join([title, *cells]), "|")


if __name__ == "__main__":
    main()
