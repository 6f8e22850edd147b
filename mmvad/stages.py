"""Time the stages of an analysis, and keep one stage's failure from reaching the others."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mmvad.errors import MmvadError, first_line
from mmvad.report import Stage

log = logging.getLogger(__name__)

# Called with a stage's name and its share done, where that is known. Raise from it to cancel.
Progress = Callable[[str, float | None], None]


def no_progress(stage: str, share: float | None) -> None:
    pass


def skipped(reason: str) -> Stage:
    return Stage(status="skipped", reason=reason)


class StageLog:
    def __init__(self) -> None:
        self.errors: dict[str, Exception] = {}
        self.notes: dict[str, str] = {}
        self._spent_s: dict[str, float] = defaultdict(float)

    @contextmanager
    def running(self, name: str) -> Iterator[None]:
        """An error ends the block and fails the stage. Report progress outside it, or cancelling would not work."""
        started = time.perf_counter()
        try:
            yield
        except Exception as error:
            self.fail(name, error)
        finally:
            self._spent_s[name] += time.perf_counter() - started

    def fail(self, name: str, error: Exception) -> None:
        log.debug("The stage %s failed.", name, exc_info=error)
        self.errors.setdefault(name, error)
        self._spent_s.setdefault(name, 0.0)

    def stages(self) -> dict[str, Stage]:
        return {
            name: Stage(status="failed", reason=_reason(self.errors[name]), time_s=time_s)
            if name in self.errors
            else Stage(status="ran", reason=self.notes.get(name), time_s=time_s)
            for name, time_s in self._spent_s.items()
        }


def _reason(error: Exception) -> str:
    return (str(error) if isinstance(error, MmvadError) else first_line(error)).removesuffix(".")
