"""Read a request as people type it: "show me car accidents", "anything on fire?", "GUNS"."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from mmvad import tuning
from mmvad.errors import UsageError
from mmvad.models.graphs import similarities
from mmvad.models.loaded import Models
from mmvad.policy import MAX_TEXT_LENGTH, Policy
from mmvad.texts import is_same_name, stems

_REQUEST = re.compile(
    r"^(?:(?:please|can you|could you|i want|i need|i am looking for|i'm looking for|to see|find|show|search|look|get|"
    r"list|give|busca|buscar|encuentra|mu[eé]strame|me|us|for|all|any|anything|something|every|the|some|is there|"
    r"are there|was there|were there|(?:videos?|clips?|footage|moments?|"
    r"scenes?) (?:of|with|where|showing|de|con))\b\W*)+"
)
_AFTERTHOUGHT = re.compile(r"\s+(?:in (?:the|this|these|my) (?:videos?|clips?|footage|library)|videos?|clips?|please)$")
_PHRASE_BREAK = re.compile(
    r",|\b(?:an?|the|in|on|at|with|between|near|by|from|into|to|during|and|outside|inside|over|down|off|up|each)\b"
)


def checked(text: str, what: str) -> str:
    if not any(map(str.isalnum, text)):
        raise UsageError(f"The {what} has no words; type what you want to know.")
    if len(text) > MAX_TEXT_LENGTH:
        raise UsageError(f"The {what} is longer than {MAX_TEXT_LENGTH} characters; shorten it.")
    return " ".join(text.encode(errors="replace").decode().split())


def subject_of(request: str) -> str:
    """The request without its asking words."""
    # Marks (M) are the vowels of Hindi and Thai.
    kept = (char if unicodedata.category(char)[0] in "LNM" or char in ",'-_" else " " for char in request.lower())
    text = " ".join("".join(kept).split())
    return _AFTERTHOUGHT.sub("", _REQUEST.sub("", text)) or text


def _names(policy: Policy) -> list[tuple[int, str]]:
    return [(row, name) for row, label in enumerate(policy.labels) for name in (label.name, *label.aliases)]


def label_mentioned(text: str, policy: Policy) -> int | None:
    """The row of the label whose name or alias stands in the text; the longest where several do."""
    padded = f" {' '.join(stems(text))} "
    found = [(len(name), row) for row, name in _names(policy) if stems(name) and f" {' '.join(stems(name))} " in padded]
    return max(found)[1] if found else None


def label_described(subject: str, policy: Policy) -> int | None:
    """A mentioned label that the subject is a case of: "a fight in a bar" or "burning cars", but not "fire engine"."""
    for phrase in _PHRASE_BREAK.split(subject):
        if (row := label_mentioned(phrase, policy)) is not None:
            *before, _ = phrase.split()
            # An English phrase ends on its head, unless the label is its verb.
            verbs = " ".join(word for word in before if word.endswith(("ing", "ed")))
            if label_mentioned(" ".join(before), policy) != row or label_mentioned(verbs, policy) == row:
                return row
    return None


def label_named(subject: str, policy: Policy, models: Models) -> int | None:
    """The row of the label that the whole subject means, in any language. "Fire engine" does not mean `fire`."""
    names = _names(policy)
    if same := [row for row, name in names if is_same_name(name, subject)]:
        return same[0]
    if len(subject.split()) > 4 or _is_look_alike(subject, policy):
        return None
    forms = models.sentences.embed(list({subject, subject.removesuffix("s")}))
    likeness = similarities(models.sentences.embed_phrases([name for _, name in names]), forms).max(axis=1)
    return names[int(np.argmax(likeness))][0] if likeness.max() >= tuning.SAME_LABEL_COSINE else None


def _is_look_alike(subject: str, policy: Policy) -> bool:
    """Whether the policy knows it only as harmless. To the sentence encoder, "fireworks" is `fire`."""

    def is_among(texts: Iterable[str]) -> bool:
        return any(wanted <= set(stems(text)) for text in texts if start in text.lower())

    if not (wanted := set(stems(subject))):
        return False
    # Stemming every description would take longer than the search. A stem's last letter may not be the word's.
    start = max(wanted, key=len)[:-1]
    own = (text for label in policy.labels for text in (label.name, *label.aliases, *label.descriptions))
    return is_among(text for label in policy.labels for text in label.look_alikes) and not is_among(own)
