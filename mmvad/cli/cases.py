"""Commands that look after a library's cases: holds, appeals, jobs and retention."""

import json
from argparse import Namespace
from dataclasses import asdict

import mmvad
from mmvad.cli import console
from mmvad.library.settings import Settings


def hold(args: Namespace) -> None:
    library = mmvad.Library(args.library, create=False)
    for path in args.paths:
        library.hold(path, not args.release)
        console.note(f"{'Released' if args.release else 'On hold'}: {path}")


def appeal(args: Namespace) -> None:
    library = mmvad.Library(args.library, create=False)
    for path in args.paths:
        console.note(f"{path}: {library.appeal(path, args.by, note=args.note)}")


def jobs(args: Namespace) -> int:
    library = mmvad.Library(args.library, create=False)
    for path in args.cancel:
        console.note(f"Cancelled: {path}" if library.cancel(path) else f"{path} has no job to cancel.")
    for path in args.retry:
        library.retry(path)
    with console.progress_bar() as bar:
        finished = library.work(bar) if args.run else []
    for added in finished:
        console.note(f"{added.source}: {added.error or added.verdict}")
    for job in (left := library.jobs()):
        if args.json:
            print(json.dumps(asdict(job)))
        else:
            console.show((job.status, "bold"), job.source)
    if not left:
        console.note("No job is waiting.")
    return int(any(added.error for added in finished))


def settings(args: Namespace) -> None:
    changes = {name: value for name, value in vars(args).items() if name in Settings.model_fields}
    library = mmvad.Library(args.library, create=False)
    if changes:
        with console.progress_bar() as bar:
            library.configure(bar, **changes)
        expired = library.expire()
        console.note(f"Expired now: {expired.cases} cases, and the footage of {expired.footage} more.")
    for name, value in library.settings:
        console.show(f"{name.replace('_', '-')}:", "forever" if value is None else str(value).lower())
