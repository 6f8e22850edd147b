"""Run a torch network: on a GPU as it is, and on a CPU as a graph that needs no torch once it is converted."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mmvad.models.graphs import Graph, converted
from mmvad.models.hub import Checkpoint

log = logging.getLogger(__name__)

Network = Callable[[np.ndarray], np.ndarray]


def portable(
    name: str,
    checkpoint: Checkpoint,
    device: str,
    build: Callable[[Checkpoint, str], Any],
    example: np.ndarray,
    int8: bool = False,
) -> Network:
    """`build` makes a module of one input, which always has the example's shape and type."""
    if device != "cpu":
        return _in_torch(build(checkpoint, device))

    def convert(folder: Path) -> None:
        import torch

        from mmvad.models.conversion import export, quantise

        log.info("Converting %s for this CPU (once only).", checkpoint.name)
        export(build(checkpoint, device), (torch.from_numpy(example),), folder / "graph.onnx")
        if int8:
            quantise(folder / "graph.onnx")

    return Graph(converted(name, f"{checkpoint.fingerprint} {int8}", convert) / "graph.onnx")


def _in_torch(module: Any) -> Network:
    import torch

    @torch.inference_mode()
    def network(values: np.ndarray) -> np.ndarray:
        return module(torch.tensor(values, device=next(module.parameters()).device)).float().cpu().numpy()

    return network
