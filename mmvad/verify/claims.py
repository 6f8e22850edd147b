"""Written sentences that compete against frames. One is said only where it wins clearly."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from string import Template
from typing import Any, NamedTuple

import numpy as np
import yaml
from scipy.special import softmax

from mmvad import tuning
from mmvad.detect.proposal import Detection
from mmvad.models.vision import VisionEncoder
from mmvad.policy import Context
from mmvad.texts import prompt
from mmvad.verify.second_look import every_look

Facet = dict[str, list[str]]


class Claim(NamedTuple):
    text: str
    share: float
    """Its probability among its rivals."""


@cache
def claims_bank() -> dict[str, Any]:
    return yaml.safe_load(prompt("claims.yaml"))


@dataclass(frozen=True)
class Sight:
    """Some views of one scene, as an encoder sees them."""

    encoder: VisionEncoder
    embeddings: np.ndarray

    def logits(self, texts: Iterable[str]) -> np.ndarray:
        """For texts that nobody wrote in advance, which are not kept. Each on the view that it fits best."""
        return (self.encoder.embed_texts(list(texts)) @ self.embeddings.T).max(axis=1) * self.encoder.logit_scale

    def shares(self, facet: Facet) -> dict[str, float]:
        logits = self.encoder.best_logits(self.embeddings, list(facet.values()))
        return dict(zip(facet, softmax(logits * tuning.CLAIM_SHARPNESS, axis=1).mean(axis=0).tolist(), strict=True))

    def choose(self, facet: Facet, sure: float) -> Claim | None:
        return _winner(self.shares(facet), sure)

    def action(self, category: str | None, context: Context | None) -> Claim | None:
        bank = claims_bank()
        if not (facet := bank["contexts"].get(context and context.category) or bank["actions"].get(category)):
            return None
        (general, *specific), shares = facet, self.shares(facet)
        best = self.choose({text: facet[text] for text in specific}, tuning.SURE_OF_ACTION) if specific else None
        is_specific = best and shares[best.text] > shares[general] * tuning.SPECIFIC_ACTION_SHARE
        return best if is_specific else Claim(general, shares[general])

    def place(self) -> Claim | None:
        """As exactly as is sure."""
        groups: dict[str, Facet] = claims_bank()["places"]
        shares = self.shares({name: texts for group in groups.values() for name, texts in group.items()})
        for sums in ({name: [name] for name in shares}, claims_bank()["alike_places"], groups):
            totals = {name: sum(shares[one] for one in places) for name, places in sums.items()}
            if claim := _winner(totals, tuning.SURE_OF_PLACE):
                return claim
        return None

    def light(self) -> Claim | None:
        """Only outdoors does it tell the time of day."""
        outdoors, place = claims_bank()["places"]["outdoors"], self.place()
        is_outdoors = place and place.text in ("outdoors", *outdoors, *claims_bank()["alike_places"])
        return self.choose(claims_bank()["light"], tuning.SURE_OF_DETAIL) if is_outdoors else None

    def medium(self) -> Claim | None:
        return self.choose(claims_bank()["media"], tuning.SURE_OF_DETAIL)

    def details(self, category: str | None) -> list[Claim]:
        facets = (one["claims"] for one in claims_bank()["details"] if category in one["categories"])
        return [claim for facet in facets if (claim := self.choose(facet, tuning.SURE_OF_DETAIL))]


def sights_of(detection: Detection, seconds: np.ndarray) -> tuple[Sight, Sight]:
    """Of the whole frames, and of the action in them. The larger encoder's, where a look stands for these seconds."""
    models, pictures = detection.scorer.models, detection.pictures
    looks = every_look(detection, np.isin(np.arange(detection.observations.seconds), seconds))
    if looks and len(rows := looks.standing_for[looks.standing_for >= 0]):
        encoder, wholes, crops = models.large_vision, looks.whole[rows], looks.crop[rows]
    else:
        encoder, wholes, crops = models.vision, pictures.whole[seconds], pictures.crop[seconds]
    return Sight(encoder, wholes), Sight(encoder, (wholes + crops) / 2)


def colour_facet(text: str, **words: str) -> Facet:
    return {name: [Template(text).substitute(words, colour=name)] for name in claims_bank()["colours"]}


def prepare_claims(encoder: VisionEncoder) -> None:
    """Encodes the sentences now rather than for the first event."""

    def texts(part: Any) -> Iterator[str]:
        if isinstance(part, str):
            yield part
        else:
            for one in part.values() if isinstance(part, dict) else part:
                yield from texts(one)

    bank = claims_bank()
    facets = [bank[name] for name in ("actions", "contexts", "places", "light", "media")]
    encoder.embed_descriptions(
        list(texts([facets, [one["claims"] for one in (*bank["details"], *bank["endings"].values())]]))
    )


def _winner(shares: dict[str, float], sure: float) -> Claim | None:
    text = max(shares, key=shares.__getitem__)
    return Claim(text, min(shares[text], 1)) if shares[text] >= sure and not text.startswith("-") else None
