"""One or two sentences on the whole video."""

from collections import Counter

import numpy as np

from mmvad.detect.descriptions import Matcher
from mmvad.detect.scorer import UNUSUAL
from mmvad.explain.wording import capitalised, names_weapon, without_framing
from mmvad.features import Features
from mmvad.report import Event, Gap, clock_range

_MOST_SAMPLED = 120
# In logits: how far a description must stand above the rest of the bank to be worth saying.
_STANDS_OUT = 2.5


def summarise(events: list[Event], features: Features, matcher: Matcher) -> str:
    nothing = "None of the policy's labels was found"
    if features.gaps:
        first = _of_events(events) if events else f"{nothing} in the part that was examined."
        return f"{first} {_of_gaps(features.gaps)}"
    if events:
        return _of_events(events)
    return f"{nothing}. {describe_scene(features, np.flatnonzero(features.seen), matcher)}".strip()


def _of_events(events: list[Event]) -> str:
    top = max(events, key=lambda event: (event.verdict == "flag", event.score))
    doubt = "Possible " if top.verdict == "review" and not top.context and top.label != UNUSUAL.name else ""
    text = capitalised(f"{doubt}{top.label} at {clock_range(top)}")
    text += f": {top.description}." if top.description != top.label else "."
    if others := Counter(event.label for event in events if event is not top):
        text += " Also: " + ", ".join(label if n == 1 else f"{label} ({n} times)" for label, n in others.items()) + "."
    return text


def _of_gaps(gaps: list[Gap]) -> str:
    more = f", and {len(gaps) - 1} more" if len(gaps) > 1 else ""
    return f"Not fully examined: {gaps[0].reason} ({clock_range(gaps[0])}{more})."


def describe_scene(features: Features, seen: np.ndarray, matcher: Matcher) -> str:
    """A sentence on these harmless seconds, or nothing where no description stands out."""
    if not len(seen):
        return "The file has sound but no picture."
    logits = matcher.logits(features.whole[seen[:: len(seen) // _MOST_SAMPLED + 1]])[:, matcher.harmless]
    commonest = np.bincount(logits.argmax(axis=1)).argmax()
    typical = logits[logits.argmax(axis=1) == commonest].mean(axis=0)
    text = matcher.texts[matcher.harmless[commonest]]
    if typical[commonest] - np.sort(typical)[-10] < _STANDS_OUT or names_weapon(text):
        return ""
    share = (logits.argmax(axis=1) == commonest).mean()
    return f"{'It' if share > 0.5 else 'Part of it'} looks like {without_framing(text) if 'cctv' in text else text}."
