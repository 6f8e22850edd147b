"""Check a model's sentence against the frames, claim by claim, before anyone reads it."""

import re
from collections.abc import Iterator, Sequence
from typing import Self

from mmvad import tuning
from mmvad.detect.candidates import Candidate
from mmvad.detect.key_frames import key_moments
from mmvad.detect.proposal import Detection
from mmvad.media.frames import Frames
from mmvad.verify.claims import claims_bank
from mmvad.verify.witness import Witness
from mmvad.verify.wording import (
    NUMBERS,
    affirmed,
    claims_unknowable,
    clauses_in,
    makes_light,
    names_weapon,
    things_in,
    weapon_claims,
)

_NIGHT = re.compile(r"\b(?:night\w*|after dark|darkness)\b")
_DAY = re.compile(r"\b(?:day(?:light|time)?|sun(?:shine|light|lit|ny))\b")
_COUNTED = re.compile(rf"\b({'|'.join(NUMBERS)}|\d\d?(?![:\d])) (?:[\w-]+ )?(people|cars|vehicles|\w+ers)\b")
_DOWN = re.compile(
    r"\b(?:(?:person|people|someone|rider|one)\b.*\bl(?:ies|ie|ying)|sprawled|knocked out|unconscious|motionless)\b"
)
_UP = re.compile(r"\b(?:gets?|stands?) (?:back )?up\b")
_OVERTURNED = re.compile(r"\b(?:overturn\w*|flip\w*|upside down|rolls? over|on (?:its|their) (?:roof|side)s?)\b")


class Grounds:
    """A claim fails where the frames speak against it. Only a weapon needs them to speak for it."""

    def __init__(self, witnesses: Sequence[Witness], descriptions: Sequence[str] = ()) -> None:
        """The witnesses are in order of time. The descriptions are those of the label that was found."""
        self._witnesses = witnesses
        self._descriptions = descriptions

    @classmethod
    def of_event(cls, candidate: Candidate, detection: Detection, frames: Frames) -> Self:
        witnesses = [Witness.at(one, detection, frames) for one in key_moments(candidate, detection)]
        return cls(witnesses, candidate.label.descriptions)

    def supports(self, sentence: str) -> bool:
        return not claims_unknowable(sentence) and next(self.faults(sentence), None) is None

    def faults(self, sentence: str) -> Iterator[str]:
        text, armed = affirmed(sentence), weapon_claims(sentence)
        if names_weapon(armed) and not self._shows_weapon(armed):
            yield "weapon"
        for question in (*(f"is there a {thing}?" for thing in things_in(text)), *map("{}?".format, clauses_in(text))):
            if all(one.says_yes(question) < tuning.REFUTED for one in self._witnesses):
                yield question
        if _NIGHT.search(text) and all(one.night_share() < tuning.POSSIBLE for one in self._witnesses):
            yield "light"
        if _DAY.search(text) and all(1 - one.night_share() < tuning.POSSIBLE for one in self._witnesses):
            yield "light"
        for number, things in _COUNTED.findall(text):
            if not self._may_number(NUMBERS.get(number) or int(number), things):
                yield "count"
        yield from self._outcome_faults(text)
        if makes_light(text) and not self._fits_better_than_the_label(text):
            yield "action"

    def _shows_weapon(self, text: str) -> bool:
        """Of the kind that is named. No model here knows a bat or a bomb well enough to bear one out."""
        kinds = [
            name for name, kind in claims_bank()["weapons"].items() if re.search(rf"\b(?:{kind['words']})\b", text)
        ]
        kinds = kinds or list(claims_bank()["weapons"]) * bool(re.search(r"\b(?:weapon|armed|shoot|shot|firing)", text))
        return any(one.shows_weapon(name) for one in self._witnesses for name in kinds)

    def _may_number(self, number: int, things: str) -> bool:
        """Others may be in view too, and the VQA model undercounts; so only a number that is too high fails."""
        counts = [str(count) for count in range(11)]
        shares = (one.shares(f"how many {things} are there?", counts) for one in self._witnesses)
        return any(sum(one[min(number, 10) - (number < 3) :]) >= tuning.POSSIBLE for one in shares)

    def _outcome_faults(self, text: str) -> Iterator[str]:
        for pattern, ending in ((_DOWN, "down"), (_OVERTURNED, "overturned")):
            if pattern.search(text) and all(one.belief_in(ending) < tuning.NO_ENDING for one in self._witnesses):
                yield "outcome"
        if _UP.search(text) and self._witnesses[-1].ending("down"):
            yield "outcome"

    def _fits_better_than_the_label(self, text: str) -> bool:
        def leads(witness: Witness) -> bool:
            sight = witness.sight
            return bool(
                sight.logits([text])[0] > sight.encoder.best_logits(sight.embeddings, [self._descriptions]).max()
            )

        return not self._descriptions or all(map(leads, self._witnesses))
