"""Split a search request into what to find, where to look for it, and which videos it is about."""

import re
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

from mmvad.explain.queries import checked, subject_of
from mmvad.library.filters import Filters
from mmvad.library.words import Source

_SAID: tuple[Source, ...] = ("speech", "subtitles")
_WRITTEN: tuple[Source, ...] = ("screen", "subtitles")
_ANYONE = r"(?:(?:who|when|where|does|did|do|is|was|are|that|some(?:one|body)|any(?:one|body)|people|they|s?he|"\
    r"(?:an? )?(?:person|man|woman|voice))\s+)*"  # fmt: skip
_ASKS_FOR_WORDS = (
    (
        rf"^{_ANYONE}(?:(?:talk|speak)(?:s|ed|ing)? (?:about|of)|spoke (?:about|of)|says?|saying|said|"
        r"discuss(?:es|ed|ing)?|shouts?|shouted)\s+(?:the words? )?(.+)",
        _SAID,
    ),
    (rf"^{_ANYONE}(?:mention(?:s|ed|ing)?(?: of)?|word(?= \S+$))\s+(.+)", (*_SAID, "screen")),
    (r"^(?:where |when )?(?:is |was )?(.+?) (?:is |was |gets )?(?:mentioned|said)$", (*_SAID, "screen")),
    (
        r"^(?:an? )?(?:on-screen )?(?:text|sign|screen|caption|subtitle)s? (?:on screen )?(?:that |which )?"
        r"(?:says?|saying|reads?|reading|mention(?:s|ing)?)\s+(.+)",
        _WRITTEN,
    ),
)
_VERDICTS = (
    (r"\b(?:that (?:are|were|was|is) )?flagged\b", "flag"),
    (r"\b(?:that )?(?:under|for|needs?|needing|awaiting) review\b", "review"),
    (r"^cleared\b|\b(?:that (?:are|were|was|is) )cleared\b", "clear"),
)
_DAYS = re.compile(
    r"\b(?:(?:added|uploaded|indexed) )?(?:(?P<link>from|since|in|on) )?(?:the )?(?:(?P<day>today|yesterday|"
    r"\d{4}-\d\d-\d\d)(?:'s)?|this (?P<this>week|month)|"
    r"(?:last|past) (?:(?P<count>\d{1,4}) )?(?P<unit>day|week|month)s?)"
    r"(?![\w-])"
)
_DAYS_IN = {"day": 1, "week": 7, "month": 30}
_NOTHING_MORE = re.compile(r"(?:videos?|clips?|footage|files?|uploads?|(?:any|every|some)thing|all|what|was|were|\W)*")


@dataclass(frozen=True)
class Request:
    text: str
    """As it was typed."""
    subject: str
    """Empty where the request only narrows the library: "flagged videos from today"."""
    filters: Filters
    sources: tuple[Source, ...] = ()
    """Where it asks for words alone, the places that they may be in."""


def read_request(query: str, filters: Filters) -> Request:
    """Filters that the caller gave win over those in the words."""
    text = checked(query, "query")
    rest, found = text.lower().replace("\u2019", "'"), dict[str, Any]()
    # In "who says see you today", the day is one of the words.
    is_quoting = bool(_words_asked_for(subject_of(rest)))
    if (days := _DAYS.search(rest)) and (not is_quoting or days["link"] in ("from", "since")):
        rest, found = rest.replace(days[0], " ", 1), _dates(days)
    for pattern, verdict in () if is_quoting else _VERDICTS:
        rest, count = re.subn(pattern, " ", rest.strip())
        found |= {"verdict": verdict} if count else {}
    filters = replace(filters, **{name: value for name, value in found.items() if not getattr(filters, name)})
    subject = subject_of(rest)
    if found and _NOTHING_MORE.fullmatch(subject_of(f"{rest} x").removesuffix("x")):
        return Request(text, "", filters)
    words, sources = _words_asked_for(subject) or (subject, ())
    return Request(text, words, filters, sources)


def _words_asked_for(subject: str) -> tuple[str, tuple[Source, ...]] | None:
    return next(((match[1], where) for form, where in _ASKS_FOR_WORDS if (match := re.match(form, subject))), None)


def _dates(days: re.Match[str]) -> dict[str, Any]:
    today = date.today()
    if days["this"]:
        return {"since": today - timedelta(today.weekday() if days["this"] == "week" else today.day - 1)}
    if days["unit"]:
        return {"since": today - timedelta(int(days["count"] or 1) * _DAYS_IN[days["unit"]])}
    day = {"today": today, "yesterday": today - timedelta(1)}.get(days["day"], days["day"])
    return {"since": day} if days["link"] == "since" else {"since": day, "until": day}
