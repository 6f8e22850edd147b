"""Pick the device, importing torch only on machines that may have a GPU."""

import ctypes
import platform
import sys
from functools import cache

from mmvad.errors import ModelError


@cache
def pick_device(wanted: str) -> str:
    if wanted == "cpu" or (wanted == "auto" and not _may_have_gpu()):
        return "cpu"
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted == "auto":
        return next(device for device, available in present.items() if available)
    if not present.get(wanted.partition(":")[0]):
        raise ModelError(f"The device {wanted} is not available to torch on this machine; use auto or cpu.")
    return wanted


def _may_have_gpu() -> bool:
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
