"""Find moments by words or by example, from the picture, the event scores, the sounds and the words."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from mmvad import tuning
from mmvad.analyzer import Analyzer
from mmvad.detect.candidates import UNUSUAL
from mmvad.explain.queries import label_described, label_named
from mmvad.library import names, words
from mmvad.library.filters import Filters
from mmvad.library.hits import MATCH, best_moments, hit_of, merged
from mmvad.library.rarity import rarity
from mmvad.library.request import Request, read_request
from mmvad.library.store import Store
from mmvad.library.vectors import Vectors, as_vectors
from mmvad.models.graphs import similarities, unit
from mmvad.models.vision import VisionEncoder
from mmvad.policy import Policy
from mmvad.report import Hit
from mmvad.signals.observations import Observations
from mmvad.signals.picture import FrameEmbeddings
from mmvad.signals.sound import SOUND
from mmvad.texts import is_same_name, quoted, stems

_WHERE_WORDS_WERE = {
    "speech": "Someone says",
    "screen": "The screen reads",
    "subtitles": "A subtitle reads",
    "explanation": "The explanation says",
    "summary": "The summary says that it looks like",
}
_OWN_WORDS = ("speech", "screen", "subtitles")


class Searcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.pictures = Vectors(store, "moments")
        self.sounds = Vectors(store, "sound_moments")

    def by_words(self, query: str, k: int, filters: Filters, analyzer: Analyzer, nearest: bool) -> list[Hit]:
        request = read_request(query, filters)
        files = names.named(self._store, request.text, k, filters)
        if names.has_suffix(request.text) or any(one.score == 1 for one in files):
            # "fire.mp4" asks for no fire, but "example.com" and "911" may be words in a video.
            return [*files, *merged(self._worded(request.text, _OWN_WORDS, k, filters), k)][:k]
        if not request.subject:
            return self._listed(k, request.filters)

        reach = tuning.NEAR_SCORE_RANGE
        if request.sources:
            hits = self._worded(request.subject, request.sources, k, request.filters)
            if not hits and len(words.wanted(request.subject)) > 1:
                hits = self._worded(request.subject, request.sources, k, request.filters, every=False)
        elif (row := label_named(request.subject, analyzer.policy, analyzer.models)) is not None:
            # The fusion head has already judged every picture, so only what it suspected is near.
            hits, files, reach = self._labelled(request, analyzer.policy.labels[row].key, k), [], 1
        else:
            row = label_described(request.subject, analyzer.policy)
            hits, reach = self._described(request, row, k, analyzer), reach if row is None else 1
        if request.sources or request.filters != filters:
            # What was read as part of the request may be a quotation: "the meeting is cancelled today".
            hits += self._worded(request.text, _OWN_WORDS, k, filters)

        found = merged([one for one in hits if one.sure], k)
        if not nearest:
            return [*found, *(one for one in files if one.sure)][:k]
        shown, least = {hit.video_id for hit in found}, found[0].score - reach if found else 0
        near = merged([one for one in hits if not one.sure and one.video_id not in shown and one.score >= least], k)
        return [*found, *(one for one in files if one.sure or one.video_id not in shown), *near][:k]

    def by_example(self, example: Observations, at_s: float | None, k: int, filters: Filters) -> list[Hit]:
        """By the picture; by the sound where there is no picture."""
        first = 0 if at_s is None else min(max(int(at_s), 0), example.seconds - 1)
        stop, pictures = example.seconds if at_s is None else first + 1, FrameEmbeddings.of(example)
        if (shown := pictures.has_picture[first:stop]).any():
            examples, vectors, least = pictures.mean[first:stop][shown], self.pictures, tuning.ALIKE_PICTURE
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
                hits += best_moments(near.rows, MATCH + (1 - MATCH) * (likeness - least) / (1 - least), why)
        return merged(hits, k)

    def unusual(self, k: int) -> list[Hit]:
        """What departs from a learned scene, and what is least like the library's other videos."""
        hits = self._marked({UNUSUAL.name}, k, Filters())
        sample = self.pictures.sample(20_000)
        if sample.rows:
            scores = rarity(sample.vectors, np.array([row["video_id"] for row in sample.rows]))
            hits += best_moments(sample.rows, scores, "It looks unlike the rest of the library.")
        return merged(hits, k)

    def _labelled(self, request: Request, label: str, k: int) -> list[Hit]:
        said = self._worded(request.subject, _OWN_WORDS, k, request.filters)
        for hit in said:
            hit.score = MATCH
        return [*self._marked({label, *self._names_like(request.subject)}, k, request.filters), *said]

    def _described(self, request: Request, row: int | None, k: int, analyzer: Analyzer) -> list[Hit]:
        """`row` is that of the label that the request is a case of."""
        subject, filters, policy = request.subject, request.filters, analyzer.policy
        vision = analyzer.models.vision
        vector = unit(vision.embed_texts([subject, f"a photo of {subject}"]).mean(axis=0))
        rows = self.pictures.nearest(vector, _candidate_count(k), filters).rows
        scores, why = expit(_fit(rows, vector, vision) / tuning.FIT_SCALE), f"The picture matches {quoted(subject)}."
        near = best_moments(rows, scores, f"The picture is among the nearest to {quoted(subject)}.", least=0)
        hits = [*best_moments(rows, scores, why), *self._worded(subject, ("explanation", "summary"), k, filters)]
        if row is not None:
            # "Men fighting" fits a boxing match best. The label's scores know better, and the picture picks among them.
            rows = self._moments_marked(policy.labels[row].key, _candidate_count(k), filters)
            fit = _fit(rows, vector, vision) + tuning.LABEL_FIT
            lead = np.array([one["score"] for one in rows]) - MATCH
            scores = np.where(fit >= 0, MATCH + lead * expit(fit / tuning.FIT_SCALE), 0)
            for hit in hits if scores.any() else ():
                hit.score = MATCH + (hit.score - MATCH) / 10  # Last, but still in order.
            hits += best_moments(rows, scores, f"Scores for {policy.labels[row].name}. {why}")
        heard = self._marked(_sounds_mentioned(subject, policy), k, filters, only_sounds=True)
        said = self._worded(subject, _OWN_WORDS, k, filters)
        named = self._marked(self._names_like(subject), k, filters)
        return [*hits, *heard, *said, *named, *(one for one in near if not one.sure)]

    def _listed(self, k: int, filters: Filters) -> list[Hit]:
        where, values = filters.sql()
        sql = f"""SELECT id AS item_id, source, 0 AS start_s, duration_s AS end_s, summary FROM items
            WHERE verdict NOT NULL AND {where} ORDER BY urgency DESC, id LIMIT ?"""
        return [hit_of(row, 1, row["summary"]) for row in self._store.rows(sql, *values, k)]

    def _names_like(self, subject: str) -> set[str]:
        subject = re.sub(r"^(the )?sounds? of | sounds?$", "", subject)
        return {name for [name] in self._store.rows(_DISTINCT_NAMES) if is_same_name(name, subject)}

    def _marked(self, marks: set[str], k: int, filters: Filters, only_sounds: bool = False) -> list[Hit]:
        where, values = filters.sql()
        sql = f"""SELECT marks.*, source FROM marks JOIN items ON items.id = item_id
            WHERE name = ? AND (kind = 'sound' OR NOT ?) AND {where} ORDER BY marks.score DESC LIMIT ?"""
        rows = (row for name in marks for row in self._store.rows(sql, name, only_sounds, *values, k * 3))
        return [hit_of(row, row["score"], row["why"]) for row in rows]

    def _moments_marked(self, name: str, count: int, filters: Filters) -> list[Any]:
        where, values = filters.sql()
        return self._store.rows(
            f"""SELECT m.*, marks.score, item_id, source FROM marks CROSS JOIN items ON items.id = item_id
            CROSS JOIN moments AS m ON m.video_id = items.video_id
            AND m.start_s < marks.end_s AND m.end_s > marks.start_s
            WHERE name = ? AND kind != 'nearest' AND {where} ORDER BY marks.score DESC LIMIT ?""",
            name,
            *values,
            count,
        )

    def _worded(self, text: str, sources: Sequence[str], k: int, filters: Filters, every: bool = True) -> list[Hit]:
        """Without `every`, the passages that hold only some of the words, which are not sure."""
        if not (wanted := words.wanted(text)):
            return []
        where, values = filters.sql()
        rows = self._store.rows(
            f"""SELECT passages.*, source FROM words CROSS JOIN passages ON passages.id = words.rowid
            CROSS JOIN items ON items.id = item_id
            WHERE words MATCH ? AND kind IN (SELECT value FROM json_each(?)) AND {where} ORDER BY rank LIMIT ?""",
            (" " if every else " OR ").join(wanted),
            json.dumps(sources),
            *values,
            k * 3,
        )
        score = min(MATCH + tuning.SCORE_PER_WORD * (len(wanted) - 1), tuning.MOST_WORD_SCORE) if every else MATCH / 2
        return [hit_of(row, score, f"{_WHERE_WORDS_WERE[row['kind']]} {quoted(row['text'])}") for row in rows]


# Steps through the index from name to name, rather than reading every mark.
_DISTINCT_NAMES = """WITH RECURSIVE names (name) AS (SELECT min(name) FROM marks UNION ALL
    SELECT (SELECT min(name) FROM marks WHERE name > names.name) FROM names WHERE name IS NOT NULL)
    SELECT name FROM names WHERE name IS NOT NULL"""


def _fit(rows: list[Any], vector: np.ndarray, vision: VisionEncoder) -> np.ndarray:
    """In logits, how far each moment is above a match."""
    if not rows:
        return np.zeros(0)
    logits = similarities(as_vectors([row["vector"] for row in rows]), vector[None])[:, 0] * vision.logit_scale
    return 2 * logits - [row["level"] for row in rows] - tuning.MATCHING_FIT


def _sounds_mentioned(subject: str, policy: Policy) -> set[str]:
    """The sound model hears a siren, but not whose, so "police siren" asks for `siren`."""
    sounds = {name for label in policy.labels for name in (*label.sounds, *label.supporting_sounds)}
    return {name for name in sounds if set() < set(stems(name)) <= set(stems(subject))}


def _candidate_count(k: int) -> int:
    return min(max(400, 20 * k), 20_000)
