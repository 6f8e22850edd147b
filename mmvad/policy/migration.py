"""Version 1 inferred a label's behaviour from its name and descriptions. This declares what it inferred."""

import hashlib
import json
import logging
from functools import cache
from importlib.resources import files
from typing import Any

from mmvad.typed_yaml import many

log = logging.getLogger(__name__)

_V1_CATEGORIES = (
    "fight", "weapon", "shooting", "robbery", "theft", "vandalism", "riot", "arrest", "fire", "explosion", "crash",
    "fall",
)  # fmt: skip
# Spelt out, since a category would now supply them.
_V1_DEFAULTS = {"severity": "medium", "motion": "any"} | dict.fromkeys(
    ("aliases", "kindred", "descriptions", "look_alikes", "sounds", "supporting_sounds", "speech"), ()
)
_V1_CONTEXTS = ("combat sport", "video game", "animation")


def from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Takes fields that are not yet validated. What they already declare stays."""
    upgraded = {**fields, "version": 2}
    for name, upgrade in (("labels", _label), ("contexts", _context)):
        if isinstance(fields.get(name), list | tuple | dict):
            upgraded[name] = [upgrade(one) if isinstance(one, dict) else one for one in many(fields[name])]
    labels = [one for one in many(upgraded.get("labels", ())) if isinstance(one, dict)]
    if "version" not in fields and any(
        one["category"] or one["scoring"] != "typed" or not one["everyday"] for one in labels
    ):
        log.info("The policy has no `version: 2`, so how each label is scored is inferred from its name and wording.")
    return upgraded


def is_v1_default(labels: list[dict[str, Any]]) -> bool:
    """Whether these labels, as a library stored them, are exactly those that version 1 shipped."""
    return hashlib.sha256(json.dumps(labels).encode()).hexdigest().startswith("cb188bbe66b3ca1c")


def v1_weights_key(name: str) -> str:
    return name.casefold() if name.casefold() in _V1_CATEGORIES else f"name:{name.casefold()}"


def _label(label: dict[str, Any]) -> dict[str, Any]:
    key = _key(label)
    descriptions = [str(text).strip() for text in many(label.get("descriptions", ()))]
    is_shipped = not _v1_descriptions().isdisjoint(descriptions)
    inferred = {
        "category": key if key in _V1_CATEGORIES else None,
        "scoring": "described" if len(descriptions) >= 3 else "typed",
        "competes": key in _V1_CATEGORIES,
        "everyday": not is_shipped,
        "shows_weapon": key in ("weapon", "shooting"),
    }
    return _V1_DEFAULTS | inferred | label


def _context(context: dict[str, Any]) -> dict[str, Any]:
    return {"category": _key(context) if _key(context) in _V1_CONTEXTS else None} | context


def _key(fields: dict[str, Any]) -> str:
    return str(fields.get("name", "")).strip().casefold()


@cache
def _v1_descriptions() -> frozenset[str]:
    return frozenset((files("mmvad.policy") / "descriptions_v1.txt").read_text("utf-8").splitlines())
