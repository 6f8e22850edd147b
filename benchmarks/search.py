"""Search accuracy on `uploads`, and query time at a million stored moments.

    python -m benchmarks.search DATA [accuracy] [scale]

It uses no head, since the shipped one saw these clips.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import data
from mmvad import Analyzer, Library
from mmvad.library import records
from mmvad.library.filters import Filters
from mmvad.models.graphs import unit
from mmvad.training.examples import Example

CLASS_QUERIES = {
    "fight": ["find fights", "people punching each other", "show me brawls", "peleas"],
    "crash": ["show me car accidents", "CRASHES", "vehicles colliding", "accidentes de coche"],
    "fire": ["anything on fire?", "flames", "burning buildings and forests", "incendios"],
    "weapon": ["GUNS", "someone holding a firearm", "weapons", "armas de fuego"],
    "fall": ["people falling over", "find falls", "someone collapsed on the floor"],
    "riot": ["riots", "violent crowds"],
    "theft": ["shoplifting", "someone stealing"],
    "robbery": ["robberies", "a store being robbed"],
    "vandalism": ["vandalism", "people damaging property"],
}
ABSENT = [
    "a penguin on an iceberg", "an astronaut on the moon", "giraffes", "a chess game", "a hot air balloon",
    "a wedding cake", "a submarine", "someone ironing a shirt", "a volcano erupting", "a sumo wrestler",
    "a library full of books", "a dentist", "camels in the desert", "qwerty zxcv", "a christmas tree", "pizza",
]  # fmt: skip
_MILLION = 1_000_000


def build(folder: Path, data_folder: Path) -> tuple[Library, list[Example]]:
    library, analyzer = Library(folder), Analyzer(head="none", explain=False)
    labelled = data.scanned(data.examples(data_folder, "uploads"), analyzer)
    with library._store.writing() as db:
        for example, scan in labelled:
            analysis = next(analyzer.run(scan))
            records.write(db, records.record_of(records.File(example.path, "", example.path), analysis, analyzer))
    return library, [example for example, _ in labelled]


def accuracy(library: Library, examples: list[Example], captions: dict[str, str]) -> None:
    by_path = {example.path: example for example in examples}

    def ranked(query: str) -> list[Example]:
        return [by_path[path] for path in dict.fromkeys(hit.source for hit in library.search(query, k=300))]

    precisions: dict[str, list[float]] = {}
    for label, queries in CLASS_QUERIES.items():
        for query in queries:
            # Boxing is neither right nor wrong for a search for fights.
            right = np.array([label in one.labels for one in ranked(query) if one.labels != ("combat sport",)])
            total = sum(label in one.labels for one in examples)
            precisions.setdefault(label, []).append(
                float((np.cumsum(right) / np.arange(1, len(right) + 1) * right).sum() / total)
            )
    print({label: np.round(values, 2).tolist() for label, values in precisions.items()})
    large = [value for label in ("fight", "crash", "fire", "weapon", "fall") for value in precisions[label]]
    every = [value for values in precisions.values() for value in values]
    print(
        f"mAP {np.mean(every):.3f} over {len(every)} queries; {np.mean(large):.3f} "
        f"over the {len(large)} on classes of six or more clips"
    )
    firsts = [[one.path for one in ranked(caption)[:1]] == [path] for path, caption in captions.items()]
    print(f"R@1 from captions: {np.mean(firsts):.3f} of {len(firsts)}")
    print(
        f"Queries for absent things that found something: "
        f"{[query for query in ABSENT if ranked(query)]} of {len(ABSENT)}"
    )


def grow(library: Library, captions: dict[str, str]) -> None:
    """Real embeddings, each blended with a second and with noise, until there are a million."""
    real, random = library._searcher.pictures.sample(_MILLION).vectors, np.random.default_rng(0)
    queries = library.analyzer.models.vision.embed_texts(list(captions.values()))
    best = [queries @ real.T]
    with library._store.writing() as db:
        for video in range(10_000):
            blend = (
                real[random.integers(len(real), size=100)]
                + random.uniform(0, 1, (100, 1)) * real[random.integers(len(real), size=100)]
            )
            vectors = unit(blend + random.standard_normal(blend.shape, np.float32) * 0.012).astype(np.float16)
            best.append(np.einsum("qd,vd->qv", queries, vectors.astype(np.float32)))
            row = db.execute(
                (
                    "INSERT INTO videos (content, source, added_at, verdict, urgency, score, "
                    "duration_s, summary) VALUES (?, ?, ?, 'clear', 0, 0, 1000, '')"
                ),
                (str(video), f"/made/{video}".encode(), records.now()),
            ).lastrowid
            moments = [(row, at * 10, at * 10 + 1, one.tobytes()) for at, one in enumerate(vectors)]
            db.executemany("INSERT INTO moments VALUES (NULL, ?, ?, ?, 9, ?)", moments)
    np.savez(library.folder / "exact.npz", queries=queries, ids=np.argsort(-np.hstack(best), axis=1)[:, :10] + 1)
    started = time.perf_counter()
    library._searcher.pictures.maintain()
    print(f"Index built in {time.perf_counter() - started:.0f} s", flush=True)


def time_queries(folder: str) -> None:
    library, exact = Library(folder), np.load(f"{folder}/exact.npz")
    recalls = []
    for query, ids in zip(exact["queries"], exact["ids"], strict=True):
        near = library._searcher.pictures.nearest(query, 400, Filters())
        recalls.append(np.isin(ids, [near.rows[at]["id"] for at in np.argsort(-near.vectors @ query)[:10]]).mean())
    queries = [
        *ABSENT,
        "a dog",
        "a marching band",
        "a boat on the water",
        *(q for some in CLASS_QUERIES.values() for q in some),
    ]
    times = []
    for query in queries * 2:
        started = time.perf_counter()
        library.search(query)
        times.append(time.perf_counter() - started)
    started = time.perf_counter()
    library.videos(20, 5000, decision="none"), library.count(decision="none")
    paging = time.perf_counter() - started
    memory = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1e6
    print(
        f"recall@10 {np.mean(recalls):.3f} over {len(recalls)} queries; warm p95 "
        f"{np.percentile(times[len(queries) :], 95) * 1000:.0f} ms;"
    )
    print(f"peak memory {memory:.2f} GB; a queue page among {len(library):,} videos {paging * 1000:.0f} ms")


def main(data_folder: Path, jobs: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        library, examples = build(Path(folder), data_folder)
        captions = {path: text for path, text in data.captions(data_folder, "uploads").items() if len(text.split()) > 4}
        if "accuracy" in jobs:
            accuracy(library, examples, captions)
        if "scale" in jobs:
            grow(library, captions)
            os.sync()
            subprocess.run(
                [sys.executable, "-c", f"from benchmarks.search import time_queries; time_queries({folder!r})"],
                check=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["accuracy", "scale"])
