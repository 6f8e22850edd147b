"""Nearest neighbours among a table's vectors: exact for the newest, through a FAISS index for the rest."""

import json
import logging
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from mmvad.files import replacing
from mmvad.library.filters import Filters
from mmvad.library.store import AMONG, Store
from mmvad.models.graphs import similarities

log = logging.getLogger(__name__)

TABLES = ("moments", "sound_moments")
# More vectors than this outside the index are too slow to load and compare one by one.
EXACT_LIMIT = 30_000

_COLUMNS = "m.*, items.id AS item_id, source"
_PAGE = 20_000
_TRAINING_SAMPLE = 20_000
_MOST_FETCHED = 50_000


@dataclass(frozen=True)
class Neighbours:
    rows: list[Any]
    vectors: np.ndarray


def as_vectors(blobs: list[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(blobs), np.float16).reshape(len(blobs), -1 if blobs else 0).astype(np.float32)


class Vectors:
    """Ids only grow, so the index covers all ids up to its last. Removed ids drop out when rows are fetched."""

    _index: Any
    _index_ids: np.ndarray
    _tail: list[tuple[np.ndarray, np.ndarray]]

    def __init__(self, store: Store, table: str) -> None:
        self._store = store
        self._table = table
        self._joined = f"{table} AS m JOIN items ON items.video_id = m.video_id AND verdict NOT NULL"
        self._path = store.folder / f"{table}.index"
        self._lock = threading.RLock()
        self._stamp: int | None = None
        self._reset()

    def nearest(self, query: np.ndarray, count: int, filters: Filters) -> Neighbours:
        """About the `count` nearest rows that pass the filters, in no order, with their exact vectors."""
        where, values = filters.sql()
        joined = self._joined
        ids, scores = self._candidates(query, count if where == "1" else _MOST_FETCHED)
        ids = ids[np.argsort(-scores)]
        if where != "1":
            passing = f"SELECT m.id FROM {joined} WHERE m.id {AMONG} AND {where}"
            kept = self._store.column(passing, json.dumps(ids[: count * 8].tolist()), *values)
            if len(kept) < count:  # A narrow filter: start from its videos instead.
                kept = self._store.column(f"SELECT m.id FROM {joined} WHERE {where}", *values)
                if len(kept) <= EXACT_LIMIT // 4:
                    ids, count = np.array(kept, np.int64), len(kept)
            ids = ids[np.isin(ids, kept)]
        rows = self._store.rows(
            f"SELECT {_COLUMNS} FROM {joined} WHERE m.id {AMONG} AND {where}",
            json.dumps(ids[: count * (2 if self._index else 1)].tolist()),
            *values,
        )
        return Neighbours(rows, as_vectors([row["vector"] for row in rows]))

    def sample(self, count: int) -> Neighbours:
        """Rows spread evenly over the table."""
        total = self._store.value(f"SELECT count(*) FROM {self._table} INDEXED BY {self._table}_by_video")
        rows = self._store.rows(
            f"""SELECT {_COLUMNS} FROM {self._joined} WHERE m.id IN
            (SELECT id FROM {self._table} INDEXED BY {self._table}_by_video WHERE id % ? = 0)""",
            total // count + 1,
        )
        return Neighbours(rows, as_vectors([row["vector"] for row in rows]))

    def maintain(self) -> None:
        """Brings the index up to date, or builds it again, once too many vectors lie outside it."""
        with self._lock:
            self._load_index()
            outside = f"SELECT count(*) FROM (SELECT 1 FROM {self._table} WHERE id > ? LIMIT ?)"
            if self._store.value(outside, self._indexed_up_to(), EXACT_LIMIT + 1) <= EXACT_LIMIT:
                return
            import faiss

            log.info("Updating the search index.")
            if self._index is None:
                sample = self.sample(_TRAINING_SAMPLE).vectors
                # An exhaustive scan of 4-bit codes: unlike partitions or graphs, it loses nothing when the query
                # (a text) lies far from all the vectors (images).
                codes = f"PQ{sample.shape[1] // 2}x4fs"
                self._index = faiss.index_factory(sample.shape[1], codes, faiss.METRIC_INNER_PRODUCT)
                self._index.train(sample)
            while len((page := self._page_after(self._indexed_up_to()))[0]):
                self._index.add(page[1])
                self._index_ids = np.r_[self._index_ids, page[0]]
            self._save()

    def forget(self, ids: list[int]) -> None:
        """Takes removed rows' codes out of the index file."""
        with self._lock:
            self._load_index()
            if len(places := np.flatnonzero(np.isin(self._index_ids, ids))):
                self._index.remove_ids(places)
                self._index_ids = np.delete(self._index_ids, places)
                self._save()
            self._tail = []

    def _candidates(self, query: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        with self._lock:
            self.maintain()
            last = int(self._tail[-1][0][-1]) if self._tail else self._indexed_up_to()
            while len((page := self._page_after(last))[0]):
                self._tail.append(page)
                last = int(page[0][-1])
            if len(self._tail) > 50:
                self._tail = [
                    (np.concatenate([one[0] for one in self._tail]), np.concatenate([one[1] for one in self._tail]))
                ]
            parts = [(ids, similarities(query[None], vectors)[0]) for ids, vectors in self._tail]
            if self._index is not None and self._index.ntotal:
                scores, places = self._index.search(query[None].astype(np.float32), min(count * 2, self._index.ntotal))
                parts.append((self._index_ids[places[0]], scores[0]))
        return np.concatenate([np.zeros(0, np.int64), *(one[0] for one in parts)]), np.concatenate(
            [np.zeros(0), *(one[1] for one in parts)]
        )

    def _page_after(self, last: int) -> tuple[np.ndarray, np.ndarray]:
        rows = self._store.rows(f"SELECT id, vector FROM {self._table} WHERE id > ? ORDER BY id LIMIT ?", last, _PAGE)
        return np.array([row[0] for row in rows], np.int64), as_vectors([row[1] for row in rows])

    def _indexed_up_to(self) -> int:
        return int(self._index_ids[-1]) if len(self._index_ids) else 0

    def _reset(self) -> None:
        self._index, self._index_ids, self._tail = None, np.zeros(0, np.int64), []

    def _load_index(self) -> None:
        stamp = self._path.stat().st_mtime_ns if self._path.exists() else None
        if stamp == self._stamp:
            return
        self._reset()
        self._stamp = stamp
        if stamp:
            import faiss

            try:
                with self._path.open("rb") as file:
                    ids = np.load(file, allow_pickle=False)
                    index = faiss.read_index(faiss.PyCallbackIOReader(file.read))
            except ValueError, EOFError, RuntimeError:
                return  # It is only a copy, and `maintain` builds it again.
            newest = self._store.value("SELECT seq FROM sqlite_sequence WHERE name = ?", self._table) or 0
            if index.ntotal == len(ids) and ids.max(initial=0) <= newest:
                self._index, self._index_ids = index, ids

    def _save(self) -> None:
        import faiss

        with replacing(self._path) as unfinished, unfinished.open("wb") as file:
            np.save(file, self._index_ids)
            faiss.write_index(self._index, faiss.PyCallbackIOWriter(file.write))
        self._stamp, self._tail = self._path.stat().st_mtime_ns, []
