"""Load transformers checkpoints, quietly and never with random weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from mmvad.errors import ModelError, ReplyError, first_line
from mmvad.models.hub import Checkpoint

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def load_model(auto_class: Any, checkpoint: Checkpoint, device: str = "cpu", **settings: Any) -> Any:
    """accelerate places the model, spreading it over GPUs when it is too large for one."""
    settings.setdefault("dtype", torch.float32 if device == "cpu" else torch.float16)
    model, outcome = auto_class.from_pretrained(
        checkpoint.folder,
        device_map="auto" if device == "cuda" else device,
        trust_remote_code=False,
        output_loading_info=True,
        **settings,
    )
    if missing := outcome["missing_keys"]:
        raise ModelError(f"{checkpoint.name} lacks {len(missing)} of its weights; download it again or name another.")
    return model.eval()


def load_generator(auto_class: Any, checkpoint: Checkpoint, device: str) -> Any:
    """In bfloat16 where the hardware has it: float16 overflows in T5."""
    if device == "cpu":
        has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
    else:
        has_bfloat16 = device == "mps" or torch.cuda.is_bf16_supported(including_emulation=False)
    return load_model(auto_class, checkpoint, device, dtype=torch.bfloat16 if has_bfloat16 else torch.float32)


@contextmanager
def generating(role: str) -> Iterator[None]:
    """Running out of memory or context fails one stage, not the analysis."""
    try:
        yield
    except (RuntimeError, ValueError, IndexError, TypeError) as error:
        raise ReplyError(f"the {role} failed ({first_line(error)})") from error
