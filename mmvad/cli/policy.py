"""The command that writes, lists, compares and restores policies."""

from argparse import Namespace
from pathlib import Path

import mmvad
from mmvad.cli import console
from mmvad.errors import UsageError
from mmvad.files import write_whole
from mmvad.texts import prompt


def run(args: Namespace) -> None:
    if not args.library:
        if args.list or args.compare or args.restore or args.save:
            raise UsageError("Only a library has policy versions; add --library DIR.")
        _write(args.out, prompt("policy.yaml") + "\n")
        return
    library = mmvad.Library(args.library, create=False)
    if args.list:
        for one in library.policies():
            console.show(f"{one}:", ", ".join(label.name for label in one.policy.labels))
    elif args.compare:
        print(library.compare_policies(*args.compare), end="")
    elif args.restore or args.save:
        with console.progress_bar() as bar:
            if args.save:
                library.rescore(mmvad.Policy.load(args.save), bar)
            else:
                library.restore_policy(args.restore, bar)
        console.note(f"The policy is now {library.policies()[-1]}.")
    else:
        _write(args.out, library.analyzer.policy.to_yaml())


def _write(out: str, text: str) -> None:
    if Path(out).exists():
        raise UsageError(f"{out} already exists; name another file with --out.")
    write_whole(out, text.encode())
    console.note(f"Wrote {out}. Edit it, then pass --policy {out}.")
