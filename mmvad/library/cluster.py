"""Analyse files on Ray Data. Workers return records, and only the driver writes them."""

import logging
import pickle
from collections.abc import Iterator
from typing import Any

from mmvad.analyzer import Analyzer
from mmvad.detect.head import Head
from mmvad.errors import LibraryError, MmvadError, UsageError, first_line
from mmvad.library.intake import File
from mmvad.library.records import Record, Stored, analyse
from mmvad.options import Options
from mmvad.policy import Policy

_CORES_PER_WORKER = 2
_RETRIES = 3


class _Worker:
    def __init__(self, options: Options, policy: Policy, head: Head | None, scene: Any) -> None:
        # These travel as data: their files may be on the driver alone.
        self._analyzer = Analyzer(options, policy=None, head="none", scene=None)
        self._analyzer.policy = policy
        self._analyzer.head, self._analyzer.scene = head, scene

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[bytes]]:
        return {"result": [pickle.dumps(self._analyse(*pickle.loads(file))) for file in batch["file"]]}

    def _analyse(self, file: File, stored: Stored) -> tuple[File, Record] | MmvadError:
        try:
            return file, next(analyse(file.path, stored, self._analyzer))
        except MmvadError as error:
            return error


def analyse_on_ray(
    files: list[tuple[File, Stored]], analyzer: Analyzer, address: str, workers: int | None
) -> Iterator[tuple[File, Record]]:
    try:
        import ray
    except ImportError:
        raise UsageError('Ray is not installed; install mmvad with its "ray" extra: pip install ".[ray]".') from None
    connects = not ray.is_initialized()
    try:
        if connects:
            dashboard = {"include_dashboard": False} if address == "local" else {}
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **dashboard)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        resources = ray.cluster_resources()
        cores, gpus = int(resources.get("CPU", 1)), int(resources.get("GPU", 0)) * (analyzer.options.device != "cpu")
        workers = min(workers or gpus or max(1, cores // _CORES_PER_WORKER), len(files))
        results = ray.data.from_items(
            [{"file": pickle.dumps(file)} for file in files], override_num_blocks=len(files)
        ).map_batches(
            _Worker,
            fn_constructor_args=(analyzer.options, analyzer.policy, analyzer.head, analyzer.scene),
            batch_size=1,
            compute=ray.data.ActorPoolStrategy(size=workers, max_tasks_in_flight_per_actor=1),
            num_cpus=min(_CORES_PER_WORKER, cores / workers),
            num_gpus=min(1, gpus / workers),
            # Ray's default is to retry for ever.
            ray_remote_args_fn=lambda: {"max_restarts": _RETRIES * 10, "max_task_retries": _RETRIES},
        )
        for row in results.iter_rows():
            if isinstance(result := pickle.loads(row["result"]), MmvadError):
                raise result
            yield result
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        if isinstance(error, MmvadError):
            raise
        raise LibraryError(
            f"Ray at {address} failed ({first_line(error)}); check the cluster and run again to resume."
        ) from error
    finally:
        if connects:
            ray.shutdown()
