"""How often ordinary changes to a clip change its verdict, on the held-out uploads.

python -m benchmarks.steadiness DATA
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.changes import CHANGES, changed_copies
from mmvad import Analyzer
from mmvad.training.evaluation import report_of


def measure(folder: Path) -> None:
    examples, analyzer = list(filter(data.is_held_out, data.examples(folder, "uploads"))), Analyzer()

    def verdicts(change: str) -> np.ndarray:
        scans = data.scanned(changed_copies(examples, change), analyzer)
        return np.array([report_of(scan, analyzer).verdict for _, scan in scans])

    before = verdicts("original")
    print(f"{len(before)} clips, {(before != 'clear').sum()} raised")
    print("| Change | Verdict changed | Became raised | Became clear | From flag to clear |")
    for change in list(CHANGES)[1:]:
        after = verdicts(change)
        changed, cleared = after != before, (after == "clear") & (before != "clear")
        counts = (one.sum() for one in (changed & (before == "clear"), cleared, cleared & (before == "flag")))
        print("|", " | ".join([change, f"{changed.mean():.1%}", *map(str, counts)]), "|", flush=True)


if __name__ == "__main__":
    measure(Path(sys.argv[1]))
