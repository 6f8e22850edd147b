"""Run converted models with ONNX Runtime."""

import os
import platform
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from mmvad.models.cache import built_once

# Raise when a conversion changes, so that cached graphs are rebuilt.
_CONVERSION = 1


def converted(name: str, fingerprint: str, convert: Callable[[Path], None]) -> Path:
    return built_once(name, (fingerprint, _CONVERSION, onnxruntime.__version__, platform.machine()), convert)


def thread_count() -> int:
    """The cores that this process may use, or OMP_NUM_THREADS where a scheduler has set it."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("OMP_NUM_THREADS") or min(cores, 8))


def unit(vectors: np.ndarray) -> np.ndarray:
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def similarities(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`rows @ others.T`. Small products avoid BLAS, whose threads spin afterwards and halve the encoders' speed."""
    rows, others = np.asarray(rows, np.float32), np.asarray(others, np.float32)
    return np.einsum("ad,bd->ab", rows, others) if len(rows) * others.size < 1e8 else rows @ others.T


class Graph:
    def __init__(self, path: Path, threads: int | None = None) -> None:
        self.path = path
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or thread_count()
        options.log_severity_level = 3
        # Threads that spin between calls would starve the decoder and the other models.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._names = [value.name for value in self._session.get_inputs()]

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        return self._session.run(None, dict(zip(self._names, inputs, strict=True)))[0]


class TextGraph:
    """A text model whose huge token table stays on disk: a sentence reads only its own rows."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def _parts(self) -> tuple[Tokenizer, np.ndarray, Graph]:
        return (
            Tokenizer.from_file(str(self._folder / "tokenizer.json")),
            np.load(self._folder / "tokens.npy", mmap_mode="r"),
            Graph(self._folder / "text.onnx"),
        )

    def __call__(self, text: str) -> np.ndarray:
        return unit(self.output(text))

    def output(self, text: str, pair: str | None = None) -> np.ndarray:
        tokenizer, table, graph = self._parts
        return graph(table[tokenizer.encode(text, pair).ids].astype(np.float32)[None])[0]
