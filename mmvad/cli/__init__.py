"""The command line. Exit status: 0 when all went well, 1 when an input failed, 2 for wrong usage."""

import errno
import importlib
import os
import sys

from mmvad.cli.arguments import parse
from mmvad.errors import MmvadError, UsageError


def main(arguments: list[str] | None = None) -> int:
    args = parse(sys.argv[1:] if arguments is None else arguments)
    from mmvad.cli import console

    console.show_logs()
    module, _, function = args.handler.partition(":")
    try:
        status = getattr(importlib.import_module(f"mmvad.cli.{module}"), function)(args)
        sys.stdout.flush()
    except MmvadError as error:
        console.note(f"mmvad: {error}", "red")
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.ENOSPC):
            raise
        if error.errno == errno.ENOSPC:
            console.note("mmvad: The disk is full, so the output is incomplete; free some space and run again.", "red")
        # Or Python would try to write the rest again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return int(status or 0)
