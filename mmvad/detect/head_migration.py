"""Read a version 1 head as today's format. It becomes the proposer."""

from typing import Any

import numpy as np

from mmvad.policy.migration import v1_weights_key

_MARGINS = ("best", "broad", "mean", "nearest")
_MOTION = ("speed", "jolt", "erratic", "reversal", "disorder", "moving_share", "camera_speed", "flash", "still")
_INPUTS = (
    *(f"{view}_{name}" for view in ("whole", "crop") for name in _MARGINS),
    *(f"{kind}_{name}" for kind in ("motion", "violent") for name in _MOTION),
    *("violent_label", "sudden_burst", "rise", "typed", "sound", "speech"),
)
_GRAPH_LAYERS = ("fuse.", "approximator.", "branches.", "output.")


def from_version_1(
    card: dict[str, Any], weights: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    proposer = {
        "encoders": card["encoder_fingerprint"],
        "inputs": _INPUTS,
        "labels": list(map(v1_weights_key, card["labels"])),
        "described": card["described"],
        "typed": card["typed"],
    }
    direction = weights["label_looks.weight"]
    upgraded = {
        "proposer.shared": np.r_[weights["prior"] + weights["shared.weight"][0], np.exp(weights["heard"])],
        "proposer.bias": weights["shared.bias"] + weights["label_bias.weight"][:, 0] - direction @ weights["centre"],
        "proposer.direction": direction,
    }
    if card["graphs"]:
        upgraded |= {f"proposer.graphs.{name}": one for name, one in weights.items() if name.startswith(_GRAPH_LAYERS)}
    return card | {"version": 2, "rankers": {"proposer": proposer}}, upgraded
