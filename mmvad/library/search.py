"""Find moments by words or by example, from the picture, the event scores, the sounds and the transcript."""

import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import expit

from mmvad import tuning
from mmvad.analyzer import Analyzer
from mmvad.detect.candidates import UNUSUAL
from mmvad.explain.queries import checked, label_mentioned, label_named, subject_of
from mmvad.library.filters import Filters
from mmvad.library.rarity import rarity
from mmvad.library.store import Store
from mmvad.library.vectors import Neighbours, Vectors
from mmvad.models.graphs import similarities, unit
from mmvad.report import Hit
from mmvad.signals.observations import Observations
from mmvad.signals.picture import FrameEmbeddings
from mmvad.signals.sound import SOUND
from mmvad.texts import is_same_name, quoted

MATCH = 0.5

_NEIGHBOURING_S = 2.0
_STOP_WORDS = {
    "a", "an", "the", "of", "in", "on", "at", "to", "is", "are", "someone", "somebody", "people", "says", "say",
    "saying", "said", "who", "where",
}  # fmt: skip


class Searcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.pictures = Vectors(store, "moments")
        self.sounds = Vectors(store, "sound_moments")

    def by_words(self, query: str, k: int, filters: Filters, analyzer: Analyzer) -> list[Hit]:
        subject, policy = subject_of(checked(query, "query")), analyzer.policy
        names = [row[0] for row in self._store.rows(_DISTINCT_NAMES)]
        named = {name for name in names if is_same_name(name, re.sub(r"^(the )?sounds? of | sounds?$", "", subject))}
        hits = self._said(subject, k, filters)
        if (row := label_named(subject, policy, analyzer.models)) is not None:
            # The label's descriptions and the fusion head have already judged every picture.
            label = policy.labels[row]
            for hit in hits:
                hit.score = MATCH
            return merged([*self._marked(named | {label.key}, k, filters), *hits], k)

        vision = analyzer.models.vision
        vector = unit(vision.embed_texts([subject, f"a photo of {subject}"]).mean(axis=0))
        near = self.pictures.nearest(vector, _candidate_count(k), filters)
        if near.rows:
            logits = similarities(near.vectors, vector[None])[:, 0] * vision.logit_scale
            fit = 2 * logits - [one["level"] for one in near.rows] - tuning.MATCHING_FIT
            if (row := label_mentioned(subject, policy)) is not None:
                fit += np.where(self._overlaps_label(near, policy.labels[row].key), *tuning.LABEL_FIT)
            hits += _hits(near, expit(fit / tuning.FIT_SCALE), f"The picture matches {quoted(subject)}.")
        return merged([*hits, *self._marked(named, k, filters)], k)

    def by_example(self, example: Observations, at_s: float | None, k: int, filters: Filters) -> list[Hit]:
        """By the picture; by the sound where there is no picture."""
        first = 0 if at_s is None else min(max(int(at_s), 0), example.seconds - 1)
        stop, pictures = example.seconds if at_s is None else first + 1, FrameEmbeddings.of(example)
        if (shown := pictures.has_picture[first:stop]).any():
            examples, vectors, least = pictures.mean[first:stop][shown], self.pictures, tuning.SAME_SCENE
        elif not len(sounds := example[SOUND].during(first, stop)):
            return []
        else:
            examples, vectors, least = sounds["embedding"].astype(np.float32), self.sounds, tuning.ALIKE_SOUND
            # A recording's pauses sound like every other's; its most distinct seconds stand for it.
            examples = examples[np.argsort(-np.linalg.norm(examples, axis=1))[:2]]
        hits = []
        for vector in unit(examples[:: len(examples) // 6 + 1]):
            near = vectors.nearest(vector, _candidate_count(k), filters)
            if near.rows:
                likeness = similarities(near.vectors, vector[None])[:, 0]
                why = f"It {'looks' if vectors is self.pictures else 'sounds'} like the example."
                hits += _hits(near, MATCH + (1 - MATCH) * (likeness - least) / (1 - least), why)
        return merged(hits, k)

    def unusual(self, k: int) -> list[Hit]:
        """What departs from a learned scene, and what is least like the library's other videos."""
        hits = self._marked({UNUSUAL.name}, k, Filters())
        sample = self.pictures.sample(20_000)
        if sample.rows:
            scores = rarity(sample.vectors, np.array([row["video_id"] for row in sample.rows]))
            hits += _hits(sample, scores, "It looks unlike the rest of the library.")
        return merged(hits, k)

    def _marked(self, names: set[str], k: int, filters: Filters) -> list[Hit]:
        where, values = filters.sql()
        sql = f"""SELECT marks.*, source FROM marks JOIN videos ON videos.id = video_id
            WHERE name = ? AND {where} ORDER BY marks.score DESC LIMIT ?"""
        return [
            _hit(row, row["score"], row["why"]) for name in names for row in self._store.rows(sql, name, *values, k * 3)
        ]

    def _said(self, subject: str, k: int, filters: Filters) -> list[Hit]:
        words = re.findall(r"\w+", subject)
        if not (wanted := [word for word in words if word not in _STOP_WORDS]):
            return []
        where, values = filters.sql()
        rows = self._store.rows(
            f"""SELECT utterances.*, source FROM words JOIN utterances ON utterances.id = words.rowid
            JOIN videos ON videos.id = video_id WHERE words MATCH ? AND {where} ORDER BY rank LIMIT ?""",
            # Each word in quotes, so that nothing in a query is an operator.
            " ".join(f'"{word}"' for word in wanted),
            *values,
            k * 3,
        )
        score = min(MATCH + tuning.SCORE_PER_WORD * len(wanted), tuning.MOST_WORD_SCORE)
        return [_hit(row, score, f"Someone says {quoted(row['text'])}") for row in rows]

    def _overlaps_label(self, near: Neighbours, name: str) -> np.ndarray:
        videos = list({row["video_id"] for row in near.rows})
        marks: dict[int, list[Any]] = {}
        sql = (
            "SELECT * FROM marks INDEXED BY marks_by_video WHERE video_id IN "
            "(SELECT value FROM json_each(?)) AND name = ?"
        )
        for mark in self._store.rows(sql, str(videos), name):
            marks.setdefault(mark["video_id"], []).append(mark)
        return np.array(
            [
                any(
                    one["start_s"] < row["end_s"] and one["end_s"] > row["start_s"]
                    for one in marks.get(row["video_id"], ())
                )
                for row in near.rows
            ]
        )


# Steps through the index from name to name, rather than reading every mark.
_DISTINCT_NAMES = """WITH RECURSIVE names (name) AS (SELECT min(name) FROM marks UNION ALL
    SELECT (SELECT min(name) FROM marks WHERE name > names.name) FROM names WHERE name IS NOT NULL)
    SELECT name FROM names WHERE name IS NOT NULL"""


def merged(hits: Iterable[Hit], k: int) -> list[Hit]:
    """The best `k` moments, once neighbouring hits in one video are joined."""
    joined: list[Hit] = []
    for hit in sorted(hits, key=lambda one: (one.source, one.video_id or 0, one.start_s)):
        last = joined[-1] if joined else None
        if (
            not last
            or (last.source, last.video_id) != (hit.source, hit.video_id)
            or hit.start_s > last.end_s + _NEIGHBOURING_S
        ):
            joined.append(hit)
            continue
        if hit.why not in last.why and len(last.why) < 300:
            last.why = f"{hit.why} {last.why}" if hit.score > last.score else f"{last.why} {hit.why}"
        last.end_s, last.score = max(last.end_s, hit.end_s), max(last.score, hit.score)
    return sorted(joined, key=lambda one: -one.score)[:k]


def _candidate_count(k: int) -> int:
    return min(max(400, 20 * k), 20_000)


def _hits(near: Neighbours, scores: np.ndarray, why: str) -> list[Hit]:
    best: dict[int, float] = {}
    for row, score in zip(near.rows, scores.tolist(), strict=True):
        best[row["video_id"]] = max(best.get(row["video_id"], 0), score)
    pairs = zip(near.rows, scores.tolist(), strict=True)
    return [
        _hit(row, score, why)
        for row, score in pairs
        if score >= max(MATCH, best[row["video_id"]] - tuning.HIT_SCORE_RANGE)
    ]


def _hit(row: Any, score: float, why: str) -> Hit:
    return Hit(
        source=os.fsdecode(row["source"]),
        video_id=row["video_id"],
        start_s=row["start_s"],
        end_s=row["end_s"],
        score=min(score, 1.0),
        why=why,
    )
