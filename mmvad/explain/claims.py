"""Written sentences that compete against an event's frames."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import yaml
from scipy.special import softmax

from mmvad import tuning
from mmvad.models.vision import VisionEncoder
from mmvad.policy import Context
from mmvad.texts import prompt

Facet = dict[str, list[str]]


@dataclass(frozen=True)
class Claim:
    text: str
    share: float
    """Its probability among its rivals."""


@cache
def _bank() -> dict[str, Any]:
    return yaml.safe_load(prompt("claims.yaml"))


class Claims:
    """Each method takes embeddings of frames, and returns nothing where no sentence wins clearly."""

    def __init__(self, vision: VisionEncoder) -> None:
        self._vision = vision

    def action(self, category: str | None, context: Context | None, views: np.ndarray) -> Claim | None:
        facet = _bank()["contexts"].get(context and context.category) or _bank()["actions"].get(category)
        if not facet:
            return None
        general, *specific = facet
        logits = self._vision.best_logits(views, list(facet.values()))
        overall, best = _as_shares(facet, logits), _winner(_as_shares(specific, logits[:, 1:]), tuning.SURE_OF_ACTION)
        return (
            best
            if best and overall[best.text] > overall[general] * tuning.SPECIFIC_ACTION_SHARE
            else Claim(general, overall[general])
        )

    def setting(self, wholes: np.ndarray, category: str | None) -> list[Claim]:
        """The place, then the light."""
        groups: dict[str, Facet] = _bank()["places"]
        places = {name: texts for group in groups.values() for name, texts in group.items()}
        shares = self._shares(places, wholes)
        if actions := _bank()["actions"].get(category):
            # Asked again with the incident in every sentence. Either way alone is too easily fooled.
            incident = next(iter(actions.values()))[0]
            again = self._shares({name: [f"{incident}, {text}" for text in places[name]] for name in places}, wholes)
            shares = {name: (share + again[name]) / 2 for name, share in shares.items()}
        shares |= {"on a road or street": shares["on a road"] + shares["on a street"] - 0.1}
        totals = {name: sum(shares[place] for place in group) for name, group in groups.items()}
        exact = _winner(
            {name: share for name, share in shares.items() if name != "on a road or street"}, tuning.SURE_OF_PLACE
        )
        place = exact or _winner(shares, tuning.SURE_OF_PLACE) or _winner(totals, tuning.SURE_OF_ACTION)
        light = (
            _winner(self._shares(_bank()["light"], wholes), tuning.SURE_OF_DETAIL)
            if totals["outdoors"] > tuning.SURE_OF_PLACE
            else None
        )
        return [claim for claim in (place, light) if claim]

    def details(self, category: str | None, wholes: np.ndarray, is_steady: bool) -> list[Claim]:
        facets = [one["claims"] for one in _bank()["details"] if category in one["categories"]] + [_bank()["footage"]]
        claims = [claim for facet in facets if (claim := _winner(self._shares(facet, wholes), tuning.SURE_OF_DETAIL))]
        return [claim for claim in claims if is_steady or claim.text not in _bank()["needs_steady_camera"]]

    def _shares(self, facet: Facet, embeddings: np.ndarray) -> dict[str, float]:
        return _as_shares(facet, self._vision.best_logits(embeddings, list(facet.values())))


def _as_shares(names: Iterable[str], logits: np.ndarray) -> dict[str, float]:
    return dict(zip(names, softmax(logits * tuning.CLAIM_SHARPNESS, axis=1).mean(axis=0).tolist(), strict=True))


def _winner(shares: dict[str, float], sure: float) -> Claim | None:
    text = max(shares, key=shares.__getitem__)
    return Claim(text, shares[text]) if shares[text] >= sure and not text.startswith("-") else None


def context_phrase(context: Context) -> str:
    return _bank()["context_names"].get(context.category, f"it looks like {context.name}")


def goes_without_saying(place: Claim, action: Claim) -> bool:
    implied = (one for word, places in _bank()["implied_places"].items() if word in action.text for one in places)
    return any(one in place.text for one in implied)
