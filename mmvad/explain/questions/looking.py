"""Answers that need another look at the frames."""

import re
from functools import cache, cached_property

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from mmvad import tuning
from mmvad.detect.key_frames import Moment, key_moments, moment_at, strongest_seconds
from mmvad.explain.questions import cues
from mmvad.explain.questions.events import told
from mmvad.explain.questions.inquiry import Inquiry, Reply, declined
from mmvad.models.detector import KINDS
from mmvad.report import Evidence, clock
from mmvad.texts import quoted
from mmvad.verify.captions import show_frames
from mmvad.verify.claims import Sight, claims_bank, colour_facet, sights_of
from mmvad.verify.grounding import Grounds
from mmvad.verify.replies import json_in, sentences_of
from mmvad.verify.story import action_box, news_at
from mmvad.verify.witness import Witness
from mmvad.verify.wording import NUMBERS, capitalised, claims_unknowable, names_weapon

_ANSWER_TOKENS = 120


class _Told(BaseModel, extra="forbid"):
    answer: str = Field(json_schema_extra={"maxLength": 200})
    is_shown: bool


class Looking:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._detection = inquiry.detection
        self._question = f"{inquiry.words}?"
        self._witness = cache(self._new_witness)

    def place(self) -> Reply:
        place = self._wholes.place()
        claims = [one for one in (place, self._wholes.light()) if one]
        if place:
            return self._seen(f"It seems to be {' '.join(one.text for one in claims)}", self._main)
        sides = ("indoors", "outdoors")
        share, side = max(zip(self._witness(self._main).shares("indoors or outdoors?", sides), sides, strict=True))
        if share >= tuning.SURE_YES and not self._inquiry.has(cues.WHAT):
            return self._seen(f"It seems to be {side}", self._main)
        return declined(" what kind of place this is.")

    def light(self) -> Reply:
        share = self._witness(self._main).night_share()
        is_sure = max(share, 1 - share) >= tuning.SURE_YES
        return self._seen("It is night" if share > 0.5 else "It is day", self._main) if is_sure else self._unsure()

    def footage(self) -> Reply:
        assert self._inquiry.frames
        # News shows every other kind of footage, so another kind is no answer.
        if self._inquiry.has("news"):
            claim = news_at(self._main, self._detection, self._inquiry.frames)
        else:
            claim = self._wholes.choose(claims_bank()["footage"], tuning.SURE_OF_ACTION)
        return self._seen(capitalised(claim.text), self._main) if claim else self._unsure()

    def either(self, options: list[str]) -> Reply:
        witness = self._witness(self._main)
        seen = witness.sight.choose({one: [one] for one in options}, tuning.SURE_OF_ACTION)
        if seen and witness.answer(self._question).text in seen.text.split():
            return self._seen(capitalised(seen.text), self._main)
        return self._unsure()

    def colour(self, thing: str) -> Reply:
        claim = self._witness(self._main).colour(f"what color is the {thing}?", colour_facet(f"$colour {thing}"))
        return self._seen(capitalised(claim.text), self._main) if claim else self._unsure()

    def person(self) -> Reply:
        """Whoever is largest in the frame."""
        witness = self._witness(self._main)
        figures = [witness.of_figure(one.box) for one in witness.boxed({"person"})]
        largest = max(figures, key=lambda one: len(one.image), default=None)
        claim = largest.person() if largest and len(largest.image) >= tuning.SMALLEST_FIGURE else None
        return self._seen(f"There is {claim.text}", self._main) if claim else declined(" what they look like.")

    def count(self, kind: str, take_part: bool) -> Reply:
        """The lower of two models' counts. Both take bystanders for participants, of whom only two are sure."""
        witness = self._witness(self._main)
        boxed = len(witness.boxed({name for name, its in KINDS.items() if its == kind}))
        said = witness.answer(self._question if take_part else f"how many {kind} are there?").text
        count = NUMBERS.get(said) or int(said if said.isdecimal() else 0)
        if count > take_part and count == boxed:
            return self._seen(str(count), self._main)
        if min(count, boxed) > 1:
            return self._seen(f"At least {2 if take_part else min(count, boxed)}", self._main)
        return declined(" how many.")

    def overturned(self) -> Reply:
        last = max(self._moments, key=lambda one: one.time_s)
        if claim := self._witness(last).ending("overturned"):
            return self._seen(f"Yes, {claim.text}", last)
        return self._not_seen() if self._witness(last).belief_in("overturned") < tuning.NO_ENDING else self._unsure()

    def down(self) -> Reply:
        """Whether someone is on the ground; or, where that is asked, gets up again."""
        ending = "fallen" if any(one.label.category == "fall" for one in self._inquiry.candidates) else "down"
        moments = sorted(self._moments[:2], key=lambda one: -one.time_s)
        down = next((one for one in moments if self._witness(one).ending(ending)), None)
        if self._inquiry.has("(?<!end )(?<!ends )up"):
            stays = down == moments[0] and moments[0].second >= self._inquiry.seconds[-1] - 1
            return self._seen("No, someone is still on the ground", moments[0]) if stays else self._unsure()
        if down:
            return self._seen("Yes, someone is on the ground", down)
        # Both models often miss someone who is down in a struggle.
        is_struggle = any(one.label.motion == "violent" for one in self._inquiry.candidates)
        is_nobody = all(self._witness(one).belief_in(ending) < tuning.NO_ENDING for one in moments)
        return self._not_seen() if is_nobody and not is_struggle else self._unsure()

    def weapons(self) -> Reply:
        """One test serves a question about one kind and a question about all."""
        kinds = claims_bank()["weapons"]
        asked = [name for name, kind in kinds.items() if self._inquiry.has(kind["words"])] or list(kinds)
        found = {name: self._weapon(name) for name in asked}
        if seen := [(name, moment) for name, (moment, is_there) in found.items() if is_there]:
            text = " and ".join(f"{name} at {clock(moment.time_s)}" for name, moment in seen)
            opening = capitalised(text) if self._inquiry.has(f"{cues.OPEN}|{cues.WHEN}|or") else f"Yes, {text}"
            return Reply(f"{opening}.", tuple(_frame(name, moment) for name, moment in seen))
        is_flagged = any(one.label.shows_weapon for one in self._inquiry.candidates) and len(asked) > 1
        is_absent = all(is_there is False for _, is_there in found.values()) and not is_flagged
        return (
            self._not_seen("a gun or a blade" if len(asked) == len(kinds) else "that") if is_absent else self._unsure()
        )

    def yes_or_no(self, subject: str, is_deed: bool) -> Reply:
        """One frame cannot show that something was done, and the VQA model mostly says that it was."""
        moments = list(dict.fromkeys([self._main, self._best_for(subject)]))
        names = {name for name, words in cues.BOXED.items() if re.fullmatch(cues.IN_VIEW.format(words), subject)}
        shares = {
            one: 1.0 if names and self._witness(one).boxed(names) else self._witness(one).says_yes(self._question)
            for one in moments
        }
        best = max(shares, key=shares.__getitem__)
        is_when = self._inquiry.has(cues.WHEN)
        if shares[best] >= tuning.SURE_YES and not is_deed:
            return self._seen("It is in view" if is_when else "Yes", best)
        if self._inquiry.is_about_an_event():
            # Its "no" must not deny an event, and it is blind to movement.
            found = f"What was found: {told(self._inquiry.events).text}"
            if shares[best] < tuning.REFUTED and not (is_deed or is_when or self._inquiry.may_deny_an_event()):
                return Reply(f"No sign of exactly that. {found}", (_frame("the closest frame", best),))
            return declined(f" exactly that. {found}")
        return self._not_seen() if shares[best] < tuning.POSSIBLE and not is_when else self._unsure()

    def thing(self) -> Reply:
        """For a question whose answer is a thing, as in "what is he holding?"."""
        witness = self._witness(self._main)
        text, probability = witness.answer(self._question)
        is_sayable = not (names_weapon(text) or claims_unknowable(text) or self._inquiry.mentions(text))
        if (
            probability >= tuning.LIKELY_ANSWER
            and is_sayable
            and witness.says_yes(f"is there a {text}?") >= tuning.SURE_YES
        ):
            return self._seen(capitalised(text), self._main)
        return self._unsure()

    def captioner(self) -> Reply:
        """A capable model's answer, checked like its stories."""
        inquiry, moments = self._inquiry, sorted(self._moments, key=lambda one: one.time_s)
        assert inquiry.frames
        reply = show_frames(
            moments, self._detection, inquiry.frames, "question.txt", _Told, _ANSWER_TOKENS,
            question=quoted(inquiry.question),
        )  # fmt: skip
        try:
            said = _Told.model_validate_json(json_in(reply))
        except ValidationError:
            return self._unsure()
        grounds = Grounds(
            list(map(self._witness, moments)), [text for one in inquiry.candidates for text in one.label.descriptions]
        )
        sentences = sentences_of(said.answer)
        if not (said.is_shown and sentences and all(map(grounds.supports, sentences))):
            return self._unsure()
        evidence = tuple(Evidence(kind="caption", text=one, time_s=self._main.time_s) for one in sentences)
        return Reply(" ".join(f"{capitalised(one)}." for one in sentences), evidence)

    def _weapon(self, name: str) -> tuple[Moment, bool | None]:
        """None where the two models differ."""
        moments = dict.fromkeys([self._main, self._best_for(claims_bank()["weapons"][name]["texts"][0])])
        verdicts = {one: self._witness(one).shows_weapon(name) for one in moments}
        return max(verdicts.items(), key=lambda one: [False, None, True].index(one[1]))

    @cached_property
    def _moments(self) -> list[Moment]:
        """The strongest event's peak, then its other key frames from the last; or else the span's middle and ends."""
        seconds = self._inquiry.seconds
        keys = [one for candidate in self._inquiry.candidates[:1] for one in key_moments(candidate, self._detection)]
        if inside := [one for one in keys if one.second in seconds]:
            return sorted(inside, key=lambda one: (one.phase != "peak", -one.second))
        return [moment_at(one, self._detection) for one in dict.fromkeys(seconds[[len(seconds) // 2, -1, 0]].tolist())]

    @property
    def _main(self) -> Moment:
        return self._moments[0]

    @cached_property
    def _wholes(self) -> Sight:
        if candidates := [one for one in self._inquiry.candidates if one.peak in self._inquiry.seconds]:
            return sights_of(self._detection, strongest_seconds(candidates[0], self._detection))[0]
        return self._witness(self._main).sight

    def _best_for(self, text: str) -> Moment:
        """The second that the scan's encoder likes best for it."""
        seconds, pictures = self._inquiry.seconds, self._detection.pictures
        vector = self._inquiry.models.vision.embed_texts([text])[0]
        best = int(seconds[np.maximum(pictures.whole[seconds] @ vector, pictures.crop[seconds] @ vector).argmax()])
        return next((one for one in self._moments if one.second == best), moment_at(best, self._detection))

    def _new_witness(self, moment: Moment) -> Witness:
        """Of the whole frame, unless the event is in one panel of it."""
        assert self._inquiry.frames
        candidates = self._inquiry.candidates if self._detection.pictures.is_panel[moment.second] else []
        box = next((action_box(one, self._detection, moment) for one in candidates), None)
        return Witness.at(moment, self._detection, self._inquiry.frames, box)

    def _seen(self, text: str, moment: Moment) -> Reply:
        return Reply(f"{text}, judging by the picture at {clock(moment.time_s)}.", (_frame(text, moment),))

    def _not_seen(self, what: str = "that") -> Reply:
        text = f"No sign of {what} was found in {self._inquiry.examined}, though small or brief things can be missed."
        return Reply(text, (_frame("the closest frame", self._main),))

    def _unsure(self) -> Reply:
        return declined(f"; the closest moment is {clock(self._main.time_s)}.")


def _frame(text: str, moment: Moment) -> Evidence:
    return Evidence(kind="frame", text=text, time_s=moment.time_s)
