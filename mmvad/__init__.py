"""Find, time and explain incidents in video.

Names load on first use, so that `import mmvad` stays instant.
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

# These libraries read their switches as they are imported, in this process and in its children.
os.environ.update(
    HF_HUB_DISABLE_TELEMETRY="1",
    ORT_DISABLE_TELEMETRY="1",
    GRADIO_ANALYTICS_ENABLED="False",
    RAY_USAGE_STATS_ENABLED="0",
)

if TYPE_CHECKING:
    from mmvad.analyzer import Analyzer, analyze
    from mmvad.errors import MmvadError
    from mmvad.library.library import Library
    from mmvad.live.watcher import watch
    from mmvad.options import Options
    from mmvad.policy import Policy
    from mmvad.report import Answer, Event, Report

__version__ = "0.3.0"
__all__ = ["Analyzer", "Answer", "Event", "Library", "MmvadError", "Options", "Policy", "Report", "analyze", "watch"]

_HOMES = {
    "Analyzer": "analyzer",
    "analyze": "analyzer",
    "MmvadError": "errors",
    "Library": "library.library",
    "watch": "live.watcher",
    "Options": "options",
    "Policy": "policy",
    "Answer": "report",
    "Event": "report",
    "Report": "report",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mmvad' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mmvad.{_HOMES[name]}"), name)
