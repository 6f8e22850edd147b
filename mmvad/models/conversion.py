"""Convert torch modules to ONNX graphs, with int8 weights where that keeps their output."""

import json
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from tokenizers import Tokenizer
from torch import Tensor, nn

from mmvad.models.hub import Checkpoint


class Wrapped(nn.Module):
    """A module with a different forward function, for export."""

    def __init__(self, module: nn.Module, forward: Callable[..., Tensor]) -> None:
        super().__init__()
        self.module = module
        self._forward = forward

    def forward(self, *inputs: Tensor) -> Tensor:
        return self._forward(self.module, *inputs)


def normaliser(checkpoint: Checkpoint) -> Callable[[Tensor], Tensor]:
    """From a batch of RGB bytes to what the model takes."""
    settings = json.loads((checkpoint.folder / "preprocessor_config.json").read_bytes())
    mean, deviation = torch.tensor(settings["image_mean"]), torch.tensor(settings["image_std"])
    return lambda images: ((images / 255 - mean.to(images.device)) / deviation.to(images.device)).permute(0, 3, 1, 2)


def export(module: nn.Module, examples: tuple[Tensor, ...], path: Path, free_axis: int | None = None) -> None:
    """The first input may have any length along `free_axis`."""
    shapes = torch.export.ShapesCollection()
    if free_axis is not None:
        shapes[examples[0]] = {free_axis: torch.export.Dim.DYNAMIC}
    free_axes = None if free_axis is None else shapes.dynamic_shapes(module, examples)
    with _quietly():
        program = torch.onnx.export(module.eval(), examples, dynamic_shapes=free_axes, opset_version=20, verbose=False)
        assert program is not None
        program.save(path, external_data=False)


def quantise(path: Path) -> None:
    model = onnx.load(path)
    del model.graph.value_info[:]
    # Given a model rather than its file, the quantiser holds three copies.
    onnx.save(model, path)
    del model
    with _quietly():
        # Seven-bit weights cannot overflow the int8 sums of CPUs without VNNI, so one graph is right everywhere.
        quantize_dynamic(
            path, path, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True,
            weight_type=QuantType.QInt8,
        )  # fmt: skip


def save_text_graph(module: nn.Module, table: Tensor, tokenizer: Tokenizer, folder: Path) -> None:
    """Writes what `TextGraph` reads. The module takes rows of the table."""
    np.save(folder / "tokens.npy", table.detach().half().numpy())
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    example = table[tokenizer.encode("two people cross the road").ids][None].detach()
    export(module, (example,), folder / "text.onnx", None if tokenizer.padding else 1)


@torch.no_grad()
def tame_outliers(layers: nn.ModuleList, run_probes: Callable[[], object]) -> None:
    """Rewrites SigLIP encoder layers, without changing their output, so that activations fit int8.

    A few channels are always large: their scale moves from the layer norms into the weights that follow. A few
    tokens reach 1,800 before `fc2`: there, each token is scaled by its own peak.
    """
    peaks: dict[nn.Module, Tensor] = {}

    def note_peak(norm: nn.Module, _: object, output: Tensor) -> None:
        peaks[norm] = output.abs().flatten(0, -2).amax(0)

    readers: dict[Any, list[Any]] = {}
    layer: Any
    for layer in layers:
        readers[layer.layer_norm1] = [layer.self_attn.q_proj, layer.self_attn.k_proj, layer.self_attn.v_proj]
        readers[layer.layer_norm2] = [layer.mlp.fc1]
        layer.mlp.fc2 = Wrapped(layer.mlp.fc2, _linear_scaled_by_token)
    hooks = [norm.register_forward_hook(note_peak) for norm in readers]
    run_probes()
    for hook in hooks:
        hook.remove()
    for norm, linears in readers.items():
        weight_peak = torch.cat([linear.weight for linear in linears]).abs().amax(0)
        scale = (peaks[norm].clamp(min=1e-3) / weight_peak.clamp(min=1e-4)).sqrt()
        norm.weight /= scale
        norm.bias /= scale
        for linear in linears:
            linear.weight *= scale


def _linear_scaled_by_token(linear: nn.Linear, values: Tensor) -> Tensor:
    peak = values.amax(-1, keepdim=True).clamp(min=0.17)  # GELU's least value is -0.17.
    return (values * (1 / peak)) @ linear.weight.T * peak + linear.bias


@contextmanager
def _quietly() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            yield
    finally:
        logging.disable(logging.NOTSET)
