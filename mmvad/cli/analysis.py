"""Commands that analyse files and streams."""

from argparse import Namespace
from collections import Counter
from contextlib import closing
from pathlib import Path

import mmvad
from mmvad.cli import console
from mmvad.report import clock


def analyzer_of(args: Namespace) -> mmvad.Analyzer:
    return mmvad.Analyzer(**console.options_of(args)).with_labels(getattr(args, "label", []))


def analyze(args: Namespace) -> int:
    from mmvad.media.container import find_media

    analyzer, paths = analyzer_of(args), find_media(args.paths)
    verdicts: Counter[str] = Counter()
    for number, path in enumerate(paths, 1):
        with console.progress_bar() as bar:
            bar.prefix = f"[{number}/{len(paths)}] {Path(path).name}:"
            report = analyzer.analyze(path, progress=bar)
        verdicts[report.verdict] += 1
        if args.json:
            print(report.to_json(), flush=True)
        else:
            console.show_report(report)
            print()
    if not args.json:
        if len(paths) > 1:
            console.show(f"{len(paths)} files:", ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))
        if verdicts["clear"]:
            names = ", ".join(label.name for label in analyzer.policy.labels)
            console.show((f"Clear means that none of these was found: {names}. Nothing else was checked.", "dim"))
    return int(verdicts["error"] > 0)


def ask(args: Namespace) -> None:
    with console.progress_bar() as bar:
        answer = analyzer_of(args).ask(args.path, args.question, bar)
    if args.json:
        print(answer.to_json())
    else:
        console.show(answer.text)


def watch(args: Namespace) -> int:
    options = console.options_of(args)
    library = mmvad.Library(args.library, **options) if args.library else None
    analyzer = library.analyzer if library is not None else mmvad.Analyzer(**options)
    failed = False
    alerts = mmvad.watch(args.paths, analyzer, labels=args.label, webhook=args.webhook, library=library)
    with closing(alerts):
        for alert in alerts:
            failed |= alert.kind == "error"
            if args.json:
                print(alert.to_json(), flush=True)
                continue
            console.show(
                (f"{alert.at:%H:%M:%S} {alert.kind}", "bold"),
                f"{alert.source} at {clock(alert.start_s)}:",
                alert.message,
            )
            if alert.event and alert.kind == "explanation":
                console.show_event(alert.event)
    return int(failed)


def download(args: Namespace) -> None:
    analyzer_of(args).prepare()
    console.note("Every model is ready. mmvad now works offline.")
