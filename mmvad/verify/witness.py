"""One picture before two models, the larger encoder and the VQA model, which check each other."""

from collections.abc import Container, Sequence
from functools import cached_property
from string import Template

import cv2
import numpy as np

from mmvad import tuning
from mmvad.detect.key_frames import Moment, picture_at
from mmvad.detect.proposal import Detection
from mmvad.media.frames import Frames
from mmvad.media.picture import WHOLE, Box, crop, shrink
from mmvad.models.detector import Found
from mmvad.models.loaded import Models
from mmvad.models.vqa import ShortAnswer
from mmvad.verify.claims import Claim, Facet, Sight, claims_bank, colour_facet
from mmvad.verify.participants import distinct

_GREY = 128


class Witness:
    """Each model looks only once it is asked."""

    def __init__(self, models: Models, picture: np.ndarray, box: Box = WHOLE) -> None:
        self._models = models
        self._picture = picture
        self.box = box
        self.image = crop(picture, box)

    @classmethod
    def at(cls, moment: Moment, detection: Detection, frames: Frames, box: Box | None = None) -> Witness:
        models = detection.scorer.models
        return cls(models, picture_at(moment, frames, models), box or WHOLE)

    def whole(self) -> Witness:
        return Witness(self._models, self._picture)

    def of_figure(self, box: Box) -> Witness:
        """On grey, so that neither its shape is squashed nor a neighbour shows."""
        figure = Witness(self._models, self._picture, box)
        gaps = [max(figure.image.shape[:2]) - side for side in figure.image.shape[:2]]
        margins = [*((gap // 2, gap - gap // 2) for gap in gaps), (0, 0)]
        figure.image = np.pad(figure.image, margins, constant_values=_GREY)
        return figure

    @cached_property
    def sight(self) -> Sight:
        return Sight(self._models.large_vision, self._models.large_vision.embed_images([self.image]))

    @cached_property
    def has_colour(self) -> bool:
        """A tinted night camera has none either. The middle only, since a recorder's border may be coloured."""
        middle = shrink(crop(self._picture, (0.15, 0.15, 0.85, 0.85)), 64)
        chroma = cv2.cvtColor(middle, cv2.COLOR_RGB2LAB)[..., 1:].reshape(-1, 2).astype(np.float32)
        return bool(np.linalg.norm(chroma - chroma.mean(axis=0), axis=1).mean() >= tuning.LEAST_CHROMA)

    def shares(self, question: str, answers: Sequence[str]) -> list[float]:
        return self._models.vqa.shares(self._encoded, question, answers)

    def says_yes(self, question: str) -> float:
        return self.shares(question, ("yes", "no"))[0]

    def night_share(self) -> float:
        return self.shares("is it day or night?", ("night", "day"))[0]

    def answer(self, question: str) -> ShortAnswer:
        return self._models.vqa.answer(self._encoded, question)

    def colour(self, question: str, facet: Facet) -> Claim | None:
        """`facet` has a text for each colour, and any rivals. Footage without colour gives only a shade."""
        names: dict[str, str] = claims_bank()["colours"]
        seen = self.sight.shares(facet)
        if (likeliest := max(seen, key=seen.__getitem__)) not in names:
            return None
        share, colour = max(zip(self.shares(question, list(names.values())), names, strict=True))
        # The encoder is swayed by the colour of the surroundings, so a sure answer stands without it.
        if share < tuning.SURE_OF_COLOUR and (colour != likeliest or share * seen[colour] < tuning.AGREED_COLOUR):
            return None
        name = colour if self.has_colour else claims_bank()["shades"].get(colour)
        return Claim(name, share) if name else None

    def shows_weapon(self, name: str) -> bool | None:
        """None where the two models differ."""
        kinds = claims_bank()["weapons"]
        facet = {one: kind["texts"] for one, kind in kinds.items()} | {"-none": claims_bank()["unarmed"]}
        share, yes = self.sight.shares(facet)[name], self.says_yes(kinds[name]["question"])
        if share >= tuning.SURE_OF_ACTION and yes >= tuning.SURE_YES:
            return True
        return False if share < 1 - tuning.SURE_OF_ACTION or yes < tuning.POSSIBLE else None

    def belief_in(self, name: str) -> float:
        """The product of the two models' shares for one of the bank's endings: they err on different frames."""
        ending = claims_bank()["endings"][name]
        return next(iter(self.sight.shares(ending["claims"]).values())) * self.says_yes(ending["question"])

    def ending(self, name: str) -> Claim | None:
        ending, belief = claims_bank()["endings"][name], self.belief_in(name)
        return Claim(next(iter(ending["claims"])), belief) if belief >= ending["sure"] else None

    def endings(self, category: str | None) -> list[Claim]:
        names = (name for name, one in claims_bank()["endings"].items() if category in one["categories"])
        return [claim for name in names if (claim := self.ending(name))]

    def boxed(self, names: Container[str]) -> list[Found]:
        return [one for one in self._found if one.name in names]

    def person(self) -> Claim | None:
        people = claims_bank()["people"]
        facet = colour_facet(people["text"]) | people["rivals"]
        if (sure := self.sight.choose(facet, tuning.SURE_OF_DETAIL)) and sure.text in people["rivals"]:
            return sure
        colour = self.colour(people["question"], facet)
        return colour and colour._replace(text=_filled(people["text"], colour=colour.text))

    def vehicle(self) -> Claim | None:
        vehicles = claims_bank()["vehicles"]
        if not (kind := self.sight.choose(vehicles["kinds"], tuning.SURE_OF_ACTION)):
            return None
        names = [name for name in vehicles["kinds"] if not name.startswith("-")]
        is_agreed = names[int(np.argmax(self.shares(vehicles["kind_question"], names)))] == kind.text
        if not is_agreed and kind.share < tuning.SURE_OF_DETAIL:
            return None
        facet = colour_facet(vehicles["text"], kind=kind.text)
        colour = self.colour(_filled(vehicles["question"], kind=kind.text), facet) if is_agreed else None
        return kind._replace(text=_filled(vehicles["text"], kind=kind.text, colour=colour.text if colour else ""))

    @cached_property
    def _found(self) -> list[Found]:
        return distinct([one for one in self._models.detector.detect(self.image) if one.score >= tuning.SURE_OF_BOX])

    @cached_property
    def _encoded(self) -> np.ndarray:
        return self._models.vqa.encode(self.image)


def _filled(text: str, **words: str) -> str:
    return " ".join(Template(text).substitute(words).split()).replace("a orange", "an orange")
