"""Commands that work on a library."""

from argparse import Namespace
from collections import Counter
from contextlib import suppress

import mmvad
from mmvad.cli import console
from mmvad.cli.analysis import analyzer_of
from mmvad.errors import LibraryError, UsageError
from mmvad.report import Hit, clock_range


def _open(args: Namespace, create: bool = False) -> mmvad.Library:
    return mmvad.Library(args.library, create=create, labels=getattr(args, "label", ()), **console.options_of(args))


def _filters(args: Namespace) -> dict[str, object]:
    return {
        "verdict": args.verdict,
        "label": args.with_label,
        "since": args.since,
        "until": args.until,
        "folder": args.folder,
    }


def index(args: Namespace) -> int:
    library = _open(args, create=True)
    counts: Counter[str] = Counter()
    with console.progress_bar() as bar:
        for added in library.add_each(args.paths, bar, ray_address=args.ray, workers=args.workers):
            counts[added.outcome] += 1
            if args.json:
                print(added.to_json(), flush=True)
            if added.error:
                console.note(f"{added.source}: {added.error}", "magenta")
            for name, reason in added.failed_stages.items():
                console.note(f"{added.source}: stage {name} failed: {reason}.", "yellow")
            for original in added.copy_of:
                console.note(f"{added.source} is a copy of {original}", "yellow")
    console.note(
        ", ".join(f"{count} {outcome}" for outcome, count in counts.items()) + f". The library holds {len(library)}."
    )
    return int(counts["failed"] > 0)


def search(args: Namespace) -> None:
    if (args.query is None) == (args.like is None):
        raise UsageError("Give either a QUERY or --like FILE.")
    library = _open(args)
    if args.like:
        _show_hits(library.search_like(args.like, args.at, args.k, **_filters(args)), args)
    else:
        _show_hits(library.search(args.query, args.k, nearest=not args.no_nearest, **_filters(args)), args)


def unusual(args: Namespace) -> None:
    if bool(args.paths) == bool(args.library):
        raise UsageError("Give either footage of one camera, or --library DIR.")
    if args.library:
        _show_hits(_open(args).unusual(args.k), args)
        return
    from mmvad.training.scenes import rank_unusual

    with console.progress_bar() as bar:
        hits = rank_unusual(args.paths, analyzer_of(args), args.k, bar)
    _show_hits(hits, args)


def export(args: Namespace) -> None:
    count = _open(args).export(args.out, args.format, **_filters(args))
    console.note(f"Wrote {count} reports to {args.out}.")


def remove(args: Namespace) -> int:
    library = _open(args)
    counts = []
    for path in args.paths:
        counts.append(count := library.remove(path))
        console.note(f"Removed {count}: {path}" if count else f"{path} is not in the library.")
        with suppress(LibraryError):
            console.note(f"An earlier video at that path remains, as id:{library.video(path).id}.", "yellow")
    return int(not all(counts))


def serve(args: Namespace) -> None:
    from mmvad.ui.server import serve

    serve(_open(args, create=True), args.host, args.port, args.logins, args.max_upload_mb)


def _show_hits(hits: list[Hit], args: Namespace) -> None:
    if not hits:
        console.note("Nothing matches.")
    elif not any(hit.sure for hit in hits):
        console.note("Nothing matches for sure. These are the nearest:", "yellow")
    for hit in hits:
        if args.json:
            print(hit.to_json())
        else:
            score = (f"{hit.score:.2f}", "bold") if hit.sure else ("near", "yellow")
            console.show(score, hit.source, (clock_range(hit), "cyan"))
            console.show((hit.why, "dim"), indent=5)
