"""Load transformers checkpoints, quietly and never with random weights."""

from typing import Any

import torch
import transformers

from mmvad.encoders.hub import Checkpoint
from mmvad.errors import ModelError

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
