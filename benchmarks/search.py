"""Search accuracy on `uploads` and `wild`, and query time at a million stored moments.

    python -m benchmarks.search DATA [accuracy] [scale]

`scale` starts from one frame of each clip, and takes minutes. `accuracy` analyses the whole clips, with no
head, since the shipped one saw them. Accuracy is measured on the `test` queries, which no choice may look at.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import av
import numpy as np

from benchmarks import data
from mmvad import Analyzer, Library
from mmvad.detect.descriptions import everyday_level
from mmvad.library import intake, items, records, verdicts
from mmvad.library.filters import Filters
from mmvad.library.marks import Mark
from mmvad.media.picture import brightened
from mmvad.models.graphs import unit
from mmvad.report import Report, Utterance
from mmvad.texts import bank
from mmvad.training.cache import remember
from mmvad.training.examples import Example

QUERIES = data.rows_of(Path(__file__).with_name("search_queries.csv"))
# Model-labelled, from frames of each clip that an everyday query brought.
RELEVANCE = Path(__file__).with_name("search_relevance.csv")
_MILLION = 1_000_000


def write(library: Library, path: str, record: records.Record) -> int:
    item = intake.take_file(store := library._store, intake.File(path, "", path))
    records.write_observations(store, items.video_of(store, item), record)
    verdicts.write(store, item, record.verdicts, None)
    return item


def add_clips(library: Library, examples: list[Example]) -> None:
    analyzer = Analyzer(head="none", explain=False)
    with library._store.writing():
        for example, scan in data.scanned(examples, analyzer):
            analysis = next(analyzer.run(scan))
            remember(analyzer, replace(scan, observations=analysis.detection.observations))
            write(library, example.path, records.record_of(analysis, analyzer, is_new=True))


def middle_frame(path: str) -> np.ndarray:
    with av.open(path) as container:
        middle_s = (container.duration or 0) / 2e6
        container.seek(int(middle_s * 1e6))
        for count, frame in enumerate(container.decode(video=0)):
            if (frame.time or 0) >= middle_s or count > 20:
                break
        return frame.to_ndarray(format="rgb24")


def add_stills(library: Library, examples: list[Example]) -> None:
    vision = library.analyzer.models.vision
    with library._store.writing():
        for example in examples:
            vector = vision.embed_images([brightened(middle_frame(example.path))])
            moment = records.Moment(0, 1, float(everyday_level(vector, vision)[0]), vector.astype(np.float16).tobytes())
            clear = verdicts.Verdicts(Report(source=example.path, verdict="clear", summary=""))
            write(library, example.path, records.Record(clear, scanned=records.Scanned([moment])))


def ranked(library: Library, query: str, nearest: bool = True) -> list[str]:
    return list(dict.fromkeys(hit.source for hit in library.search(query, k=300, nearest=nearest)))


def held_out(kind: str) -> list[str]:
    return [row["query"] for row in QUERIES if (row["split"], row["kind"]) == ("test", kind)]


def label_accuracy(library: Library, examples: list[Example]) -> None:
    labels = {example.path: example.labels for example in examples}
    precisions = {}
    for label in sorted({name for names in labels.values() for name in names}):
        for query in held_out(label):
            # Boxing is neither right nor wrong for a search for fights.
            right = np.array([label in labels[at] for at in ranked(library, query) if labels[at] != ("combat sport",)])
            found = (np.cumsum(right) / np.arange(1, len(right) + 1) * right).sum()
            precisions[query] = round(float(found / sum(label in names for names in labels.values())), 3)
    print(f"mAP {np.mean(list(precisions.values())):.3f} over {len(precisions)} label queries: {precisions}")


def picture_accuracy(library: Library, captions: dict[str, str]) -> None:
    judged = {(row["query"], row["clip"]): row["relevant"] == "1" for row in data.rows_of(RELEVANCE)}
    everyday, absent = held_out("everyday"), held_out("absent")
    firsts = [(query, "/".join(Path(path).parts[-3:])) for query in everyday for path in ranked(library, query)[:5]]
    right = sum(judged.get(one, False) for one in firsts)
    print(f"Everyday queries: {right} right of {len(firsts)} hits in {5 * len(everyday)} first places.")
    print(f"Not judged, and counted wrong: {[one for one in firsts if one not in judged]}")
    for kind, queries in (("everyday", everyday), ("absent", absent)):
        sure = [query for query in queries if ranked(library, query, nearest=False)]
        print(f"Sure hits for {len(sure)} of {len(queries)} {kind} queries: {sure}")
    # The others are for development.
    found = [ranked(library, caption)[:1] == [path] for path, caption in list(captions.items())[1::2]]
    print(f"R@1 from captions: {sum(found)} of {len(found)}")


def grow(library: Library, captions: dict[str, str]) -> None:
    """Real embeddings, each blended with a second and with noise, until there are a million; and words and events."""
    real, random = library._searcher.pictures.sample(_MILLION).vectors, np.random.default_rng(0)
    queries = library.analyzer.models.vision.embed_texts(list(captions.values()))
    best, sentences, labels = [queries @ real.T], bank("everyday_speech.txt"), library.analyzer.policy.labels
    with library._store.writing():
        for video in range(10_000):
            blend = (
                real[random.integers(len(real), size=100)]
                + random.uniform(0, 1, (100, 1)) * real[random.integers(len(real), size=100)]
            )
            vectors = unit(blend + random.standard_normal(blend.shape, np.float32) * 0.012).astype(np.float16)
            best.append(np.einsum("qd,vd->qv", queries, vectors.astype(np.float32)))
            moments = [records.Moment(at * 10, at * 10 + 1, 9, one.tobytes()) for at, one in enumerate(vectors)]
            mark = Mark("event", labels[video % len(labels)].key, 0, 30, random.uniform(0.5, 1), "")
            said = [Utterance(start_s=at, end_s=at + 1, text=random.choice(sentences)) for at in range(0, 1000, 50)]
            found = verdicts.Verdicts(Report(source="", verdict="clear", summary="", transcript=said), [mark])
            write(library, f"/made/{video}.mp4", records.Record(found, scanned=records.Scanned(moments)))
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
    queries = [row["query"] for row in QUERIES if row["split"] == "development"]
    times = []
    for query in queries * 2:
        started = time.perf_counter()
        library.search(query)
        times.append(time.perf_counter() - started)
    memory = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1e6
    print(
        f"recall@10 {np.mean(recalls):.3f} over {len(recalls)} queries; warm p95 "
        f"{np.percentile(times[len(queries) :], 95) * 1000:.0f} ms;"
    )
    print(f"peak memory {memory:.2f} GB")


def main(data_folder: Path, jobs: list[str]) -> None:
    examples = [example for name in ("uploads", "wild") for example in data.examples(data_folder, name)]
    captions = {path: text for path, text in data.captions(data_folder, "uploads").items() if len(text.split()) > 4}
    with tempfile.TemporaryDirectory() as whole, tempfile.TemporaryDirectory() as folder:
        if "accuracy" in jobs:
            add_clips(library := Library(whole), examples)
            label_accuracy(library, examples)
            picture_accuracy(library, captions)
        if "scale" in jobs:
            add_stills(library := Library(folder), examples)
            grow(library, captions)
            os.sync()
            subprocess.run(
                [sys.executable, "-c", f"from benchmarks.search import time_queries; time_queries({folder!r})"],
                check=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["accuracy", "scale"])
