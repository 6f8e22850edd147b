"""Launches the moderator's app; takes the options of `mmvad serve`."""

import sys

from mmvad.cli import main

if __name__ == "__main__":
    raise SystemExit(main(["serve", *sys.argv[1:]]))
