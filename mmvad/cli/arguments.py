"""Every command's arguments. Nothing heavy is imported here, so that `--help` is instant."""

import argparse
import os
import re
from argparse import ArgumentParser, Namespace
from typing import Any

from mmvad import __version__

VERDICTS = ("flag", "review", "clear", "error")
_HIDDEN = "\0"


def parse(arguments: list[str]) -> Namespace:
    parser = build_parser()
    # argparse takes a leading dash for an option, unless it is hidden.
    args, rest = parser.parse_known_args([_HIDDEN + one if _is_dashed_path(one) else one for one in arguments])
    # It also leaves over the paths that follow an option.
    if strays := [one for one in rest if one.startswith("-") or not hasattr(args, "paths")]:
        parser.error(f"unrecognized arguments: {' '.join(map(_shown, strays))}")
    if hasattr(args, "paths"):
        args.paths += rest
        if not args.paths and not args.paths_optional:
            parser.error(f"{args.command} needs at least one PATH")
    return Namespace(**{name: _shown(value) for name, value in vars(args).items()})


def _is_dashed_path(argument: str) -> bool:
    is_option = re.fullmatch(r"--[a-z0-9-]*|-[hk]", argument)
    return argument.startswith("-") and not is_option and os.path.exists(argument)  # noqa: PTH110


def _shown(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_shown, value))
    return value.removeprefix(_HIDDEN) if isinstance(value, str) else value


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="mmvad", description="Find, time and explain incidents in video.")
    parser.add_argument("--version", action="version", version=f"mmvad {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, handler: str, summary: str, *groups: str) -> ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(handler=handler, paths_optional=False)
        for group in groups:
            _GROUPS[group](sub)
        return sub

    analysis = ("policy", "stages", "encoders", "generators")
    sub = command("analyze", "analysis:analyze", "Report what happened in each file.", "paths", "json", *analysis)
    sub.add_argument("--key-frames", metavar="DIR", help="save each event's key frames here, with the region marked")

    sub = command("ask", "analysis:ask", "Answer a question about a video.", "json", "policy", "encoders", "generators")
    sub.add_argument("path", metavar="PATH")
    sub.add_argument("question", metavar="QUESTION")
    _privacy(sub)

    sub = command(
        "index", "library:index", "Analyse files into a library; resumable.", "paths", "library", "json", *analysis
    )
    sub.add_argument("--ray", metavar="ADDRESS", help="run on this Ray cluster ('local' starts one here)")
    sub.add_argument("--workers", type=_positive, metavar="N", help="Ray workers (default: one per two cores)")

    sub = command("search", "library:search", "Find moments in a library.", "library", "json", "filters")
    sub.add_argument("query", metavar="QUERY", nargs="?")
    sub.add_argument("--like", metavar="FILE", help="search by an example image, video or sound instead")
    sub.add_argument("--at", type=float, metavar="SECONDS", help="the moment of that example to use")
    sub.add_argument("--no-nearest", action="store_true", help="leave out the moments that are not sure")
    sub.add_argument("-k", type=_positive, default=10, metavar="N", help="the most hits (default: 10)")

    sub = command("unusual", "library:unusual", "Rank the most unusual moments, with no labels.", "json", "encoders")
    sub.add_argument("paths", metavar="PATH", nargs="*", help="footage of one fixed camera")
    sub.add_argument("--library", metavar="DIR", help="rank this library's moments instead")
    sub.add_argument("-k", type=_positive, default=10, metavar="N", help="the most moments (default: 10)")
    sub.set_defaults(paths_optional=True)

    sub = command("export", "library:export", "Write a library's reports to a file.", "library", "filters")
    sub.add_argument("--format", choices=("jsonl", "csv", "vtt", "rekognition"), default="jsonl")
    sub.add_argument("--out", required=True, metavar="PATH", help="a file; for vtt and rekognition, a folder")

    command("remove", "library:remove", "Remove videos and all their traces from a library.", "paths", "library")

    sub = command("hold", "cases:hold", "Keep videos from being removed or expiring.", "paths", "library")
    sub.add_argument("--release", action="store_true", help="end the hold")

    sub = command("appeal", "cases:appeal", "Reopen decided videos for another moderator.", "paths", "library")
    sub.add_argument("--by", required=True, metavar="NAME", help="who appeals")
    sub.add_argument("--note", default="", metavar="TEXT")

    sub = command("jobs", "cases:jobs", "List, run or cancel a library's unfinished analyses.", "library", "json")
    sub.add_argument("--cancel", action="append", default=[], metavar="PATH", help="repeatable")
    sub.add_argument("--retry", action="append", default=[], metavar="PATH", help="queue a failed one again")
    sub.add_argument("--run", action="store_true", help="run those that are queued")

    sub = command("settings", "cases:settings", "Show or change what a library keeps, and apply it.", "library")
    for what in ("footage", "cases"):
        sub.add_argument(f"--keep-{what}-days", type=_days, default=argparse.SUPPRESS, metavar="N|forever")
    sub.add_argument("--obscure-people", action=argparse.BooleanOptionalAction, default=argparse.SUPPRESS)

    sub = command("serve", "library:serve", "Open the moderator's app.", *analysis)
    sub.add_argument("--library", metavar="DIR", default="library.mmvad", help="default: %(default)s")
    sub.add_argument("--port", type=_positive, metavar="N", help="default: the first free one from 7860")
    sub.add_argument("--host", default="127.0.0.1", help="any other than this machine's loopback needs --logins")
    sub.add_argument("--logins", metavar="FILE", help="one name:password on each line")
    sub.add_argument("--max-upload-mb", type=_positive, default=2000, metavar="N", help="default: %(default)s")

    sub = command("train", "training:train", "Fit a fusion head to labelled videos.", "policy", "encoders")
    sub.add_argument("data", metavar="DATA", nargs="?", help=_DATA_HELP)
    sub.add_argument("--library", metavar="DIR", help="learn from this library's decisions")
    sub.add_argument("--videos", metavar="DIR", help=_VIDEOS_HELP)
    sub.add_argument("--out", default="head.safetensors", metavar="FILE", help="default: %(default)s")
    sub.add_argument("--seed", type=int, default=0)

    sub = command(
        "evaluate", "training:evaluate", "Measure against labelled videos.", "json", "policy", "stages", "encoders"
    )
    sub.add_argument("data", metavar="DATA", help=_DATA_HELP)
    sub.add_argument("--videos", metavar="DIR", help=_VIDEOS_HELP)
    sub.add_argument("--false-alarm-rate", type=_share, default=0.05, metavar="RATE", help="default: %(default)s")
    sub.add_argument("--curves", metavar="FILE", help="draw ROC and PR curves into this image")

    summary = "Measure a captioner or an LLM on labelled videos, and find its weight."
    sub = command("weigh", "training:weigh", summary, "json", "policy", "encoders", "generators")
    _privacy(sub)
    sub.add_argument("data", metavar="DATA", help=_DATA_HELP)
    sub.add_argument("--videos", metavar="DIR", help=_VIDEOS_HELP)

    sub = command("learn-scene", "training:learn_scene", "Learn what is normal for one camera.", "paths", "encoders")
    sub.add_argument("--out", required=True, metavar="FILE")
    sub.add_argument("--unlabelled", action="store_true", help="the footage may itself hold anomalies")

    sub = command("watch", "analysis:watch", "Alerts from live streams.", "json", *analysis)
    sub.add_argument("paths", metavar="SOURCE", nargs="*", help="an RTSP, RTMP or HLS URL, webcam:0, or a file")
    sub.add_argument("--webhook", metavar="URL", help="also POST each alert here")
    sub.add_argument("--library", metavar="DIR", help="also save the seconds around each event here")

    sub = command("policy", "policy:run", "Write the default policy as a file, or work with a library's policies.")
    sub.add_argument("--out", default="policy.yaml", metavar="FILE", help="default: %(default)s")
    sub.add_argument("--library", metavar="DIR", help="write this library's policy instead")
    group = sub.add_mutually_exclusive_group()
    group.add_argument("--list", action="store_true", help="list the library's versions")
    group.add_argument("--compare", nargs=2, type=_positive, metavar="N", help="show how two versions differ")
    group.add_argument("--restore", type=_positive, metavar="N", help="save this version again, and re-score")
    group.add_argument("--save", metavar="FILE", help="save this file as a new version, and re-score")

    command(
        "download",
        "analysis:download",
        "Fetch and prepare every model, for use offline.",
        "policy",
        "encoders",
        "generators",
    )
    return parser


_DATA_HELP = "folders named by label, an index.csv, or a benchmark's annotation file or folder"
_VIDEOS_HELP = "where a benchmark's videos are (default: under its annotation file's folder)"


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)


def _days(text: str) -> int | None:
    return None if text == "forever" else _positive(text)


def _share(text: str) -> float:
    number = float(text.replace(",", ".").removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 <= number < 1:
        raise argparse.ArgumentTypeError("give a share, such as 0.05 or 5%")
    return number


def _policy(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("what to look for")
    group.add_argument("--label", action="append", default=[], metavar="TEXT", help="also look for this; repeatable")
    group.add_argument("--policy", metavar="FILE", help="a policy file (`mmvad policy` writes the default)")
    group.add_argument("--sensitivity", type=float, metavar="0..1", help="higher misses less, and raises more")
    group.add_argument("--head", metavar="FILE", help="a head from `mmvad train`, or 'none' for zero-shot")


def _stages(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("stages")
    group.add_argument("--scene", metavar="FILE", help="also raise what is unusual for this camera")
    group.add_argument("--no-explain", dest="explain", action="store_false", help="give short explanations, sooner")
    group.add_argument("--no-speech", dest="speech", action="store_false", help="skip transcription")
    group.add_argument("--thorough", action="store_true", help="look closely at every second")
    _privacy(group)


def _privacy(parser: argparse._ActionsContainer) -> None:
    summary = "in every picture that is stored, handed over or sent to a server"
    parser.add_argument("--obscure-people", action="store_true", default=None, help=summary)


def _encoders(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("encoders (a hub name or a folder)")
    group.add_argument("--vision-model", metavar="MODEL", help="a CLIP, SigLIP or open_clip model")
    group.add_argument("--verify-model", metavar="MODEL", help="a larger one, which verifies candidates")
    group.add_argument("--video-model", metavar="MODEL", help="an X-CLIP model, which verifies them too")
    group.add_argument("--detector", metavar="MODEL", help="a DETR model, which boxes people and vehicles")
    group.add_argument("--sound-model", metavar="MODEL", help="whisper-tiny, or a CLAP model")
    group.add_argument("--speech-model", metavar="MODEL", help="a Whisper model")
    group.add_argument("--sentence-model", metavar="MODEL", help="a BERT-type sentence encoder")
    group.add_argument("--meaning-model", metavar="MODEL", help="an entailment model, which judges words")
    group.add_argument("--device", help="auto, cpu, cuda, cuda:N or mps")
    group.add_argument("--no-int8", dest="int8", action="store_false", help="use float on the CPU too")


def _generators(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("explaining (a server's key goes in MMVAD_API_KEY)")
    group.add_argument("--vqa-model", metavar="MODEL", help="a BLIP model that answers narrow questions")
    group.add_argument("--preset", choices=("default", "best"), help="best adds a capable captioner, for a GPU")
    group.add_argument("--captioner", metavar="MODEL", help="a vision-language chat model, which tells the story")
    group.add_argument("--captioner-url", metavar="URL", help="send frames to this OpenAI-compatible server")
    group.add_argument("--captioner-weight", type=float, metavar="W", help="how far its label counts")
    group.add_argument("--llm", metavar="MODEL", help="a chat or sequence-to-sequence model")
    group.add_argument("--llm-url", metavar="URL", help="send captions and quotes to this server")
    group.add_argument("--llm-weight", type=float, metavar="W", help="how far the LLM may raise a score")
    group.add_argument("--server-timeout", dest="server_timeout_s", type=float, metavar="SECONDS")


def _filters(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("only videos")
    group.add_argument("--verdict", choices=VERDICTS, action="append", default=[], help="with this verdict; repeatable")
    group.add_argument("--with-label", metavar="NAME", help="with an event of this label")
    group.add_argument("--since", metavar="YYYY-MM-DD", help="added on or after this day")
    group.add_argument("--until", metavar="YYYY-MM-DD", help="added on or before this day")
    group.add_argument("--folder", metavar="DIR", help="under this folder")


_GROUPS = {
    "paths": lambda parser: parser.add_argument("paths", metavar="PATH", nargs="*", help="files or folders"),
    "json": lambda parser: parser.add_argument("--json", action="store_true", help="write JSON Lines"),
    "library": lambda parser: parser.add_argument("--library", required=True, metavar="DIR"),
    "policy": _policy,
    "stages": _stages,
    "encoders": _encoders,
    "generators": _generators,
    "filters": _filters,
}
