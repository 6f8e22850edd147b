"""The time of queue pages, decisions and lookups in a library of 100,000 items.

    python -m benchmarks.cases DATA

Each item has the report of one of a few real clips, and half have been decided.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date
from pathlib import Path

import numpy as np

from mmvad import Library
from mmvad.library import intake, verdicts

_ITEMS = 100_000
_RUNS = 100


def filled(folder: str, data: Path) -> Library:
    library = Library(folder, explain=False)
    clips = [data / "uploads" / kind / "001.mp4" for kind in ("fight", "fall", "normal")]
    found = [verdicts.read(library._store, added.video_id) for added in library.add(clips)]
    with library._store.writing():
        for number in range(len(library), _ITEMS):
            item = intake.take_file(library._store, intake.File(f"/made/{number}.mp4", "", str(number)))
            library._store.update("items", item, external_id=f"post {number}")
            verdicts.write(library._store, item, found[number % len(found)], 1)
            if number % 2:
                library.decide(item, "confirm", "benchmark")
    return Library(folder)


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        library = filled(folder, data)

        def page(offset: int, **filters: object) -> None:
            library.videos(20, offset, **filters), library.count(**filters)

        raised = ("flag", "review", "error")
        calls: dict[str, Callable[[int], object]] = {
            "The first page of the queue, with its count": lambda _: page(0, verdict=raised, decision="none"),
            "A page 30,000 items in": lambda _: page(30_000, verdict=raised, decision="none"),
            "A page of every item, 90,000 in": lambda _: page(90_000),
            "A page of one label": lambda _: page(0, label="fight", verdict=raised, decision="none"),
            "A page of today's items": lambda _: page(0, since=date.today()),
            "A page of appeals": lambda _: page(0, decision="appeal"),
            "An item by the platform's ID": lambda number: library.video(f"post {number}"),
            "A report and history, by path": lambda n: (library.report(at := f"/made/{n}.mp4"), library.decisions(at)),
            "A decision": lambda number: library.decide(f"post {number}", "dismiss", "benchmark"),
            "An appeal": lambda number: library.appeal(f"post {number}", "benchmark"),
        }
        numbers = np.random.default_rng(0).choice(range(10, _ITEMS, 2), _RUNS, replace=False).tolist()
        for name, call in calls.items():
            times = []
            for number in numbers:
                started = time.perf_counter()
                call(number)
                times.append(time.perf_counter() - started)
            print(f"{name}: {np.percentile(times, 95) * 1000:.1f} ms at the 95th percentile")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
