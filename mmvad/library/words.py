"""A report's words, as the full-text index holds them and as a query has to spell them."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

from mmvad.report import Event, Report

Source = Literal["speech", "screen", "subtitles", "explanation", "summary"]

# Marks (M*) belong to their words: without them, Hindi and Thai lose their vowels.
SCHEMA = (
    """CREATE TABLE passages (
        id INTEGER PRIMARY KEY, item_id INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
        kind TEXT, start_s REAL, end_s REAL, text TEXT, terms TEXT
    )""",
    "CREATE INDEX passages_by_item ON passages (item_id)",
    """CREATE VIRTUAL TABLE words USING fts5(
        terms, content=passages, content_rowid=id,
        tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
    )""",
    """CREATE TRIGGER word_added AFTER INSERT ON passages
        BEGIN INSERT INTO words (rowid, terms) VALUES (new.id, new.terms); END""",
    """CREATE TRIGGER word_removed AFTER DELETE ON passages
        BEGIN INSERT INTO words (words, rowid, terms) VALUES ('delete', old.id, old.terms); END""",
)

# Thai, Lao, Burmese, Khmer, kana and Han put no spaces between words, and Korean joins particles to them.
# Each character is then a term, and a word is a run of terms.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]")
_STOP_WORDS = {
    "a", "an", "the", "of", "in", "on", "at", "to", "is", "are", "someone", "somebody", "people", "who", "where",
    "his", "her", "their", "and", "with",
}  # fmt: skip
_SCENE = " looks like "


class Passage(NamedTuple):
    kind: Source
    start_s: float
    end_s: float
    text: str
    terms: str


def write(db: sqlite3.Connection, item: int, report: Report) -> None:
    db.execute("DELETE FROM passages WHERE item_id = ?", (item,))
    db.executemany("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)", [(item, *one) for one in _passages(report)])


def wanted(text: str) -> list[str]:
    """The words that a passage must hold, each quoted so that nothing in a query is an operator."""
    words = _words(text)
    return [f'"{_spaced(word)}"' for word in [word for word in words if word not in _STOP_WORDS] or words]


def _passages(report: Report) -> Iterator[Passage]:
    for said in report.transcript:
        yield Passage("speech", said.start_s, said.end_s, said.text, _terms(said.text))
    for written in report.written:
        yield Passage(written.source, written.start_s, written.end_s, written.text, _terms(written.text))
    for event in report.events:
        yield Passage("explanation", event.start_s, event.end_s, event.explanation, _terms(_claimed(event)))
    # The rest of a summary repeats the events, or is the same for every video.
    if not report.events and not report.error and (scene := report.summary.partition(_SCENE)[2]):
        yield Passage("summary", 0, report.duration_s, scene, _terms(scene))


def _claimed(event: Event) -> str:
    """Without the readings that an explanation only doubts, and the quotations that are indexed where they occur."""
    text = f"{event.description} {event.explanation}"
    for one in event.evidence:
        if one.kind in ("alternative", "speech", "text") or one.role in ("doubt", "nearest_label"):
            text = text.replace(one.text, " ")
    return text


def _terms(text: str) -> str:
    return _spaced(" ".join(_words(text)))


def _words(text: str) -> list[str]:
    # Joiners and variation selectors change only how a word is drawn.
    text = re.sub("[\u200c\u200d\ufe00-\ufe0f]", "", unicodedata.normalize("NFKC", text).casefold())
    return "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in text).split()


def _spaced(text: str) -> str:
    return " ".join(_UNSPACED.sub(r" \g<0> ", text).split())
