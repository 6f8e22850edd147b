"""Write an event's text from its evidence alone. This comes last, and nothing reads the text again."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from mmvad.report import Event, Evidence, Role, clock
from mmvad.texts import quoted
from mmvad.verify.wording import capitalised

ByRole = dict[Role | None, list[Evidence]]

_SOUND_NAMES = {"gunshot": "a gunshot", "explosion": "an explosion", "siren": "a siren", "scream": "a scream"}
_QUOTING: dict[Role | None, str] = {
    "speech": "someone says",
    "screen": "the screen reads",
    "subtitles": "a subtitle reads",
}


def with_text(event: Event) -> Event:
    by_role: ByRole = defaultdict(list)
    for item in event.evidence:
        by_role[item.role].append(item)
    sentences = map(finished, _sentences(event, by_role))
    description = next(_descriptions(by_role), event.label)
    return event.model_copy(update={"description": description, "explanation": " ".join(sentences)})


def shifted(event: Event, offset_s: float) -> Event:
    """The event on another clock, with its text written again."""
    fields = event.model_dump()
    for timed in (fields, *fields["evidence"], *fields["key_frames"], *fields["checks"]):
        timed.update({name: at + offset_s for name, at in timed.items() if name.endswith("_s") and at is not None})
    return with_text(Event.model_validate(fields))


def _descriptions(by_role: ByRole) -> Iterator[str]:
    """The best first."""
    for action in by_role["action"] + by_role["possible_action"]:
        yield " ".join(one.text for one in (action, *by_role["setting"][:1]))
    yield from (match.text for match in by_role["match"])
    yield from ("no label fits it well" for _ in by_role["nearest_label"])
    yield from _anomalies(by_role)
    yield from map(_sound_like, by_role["sound"])
    yield from (f"someone {one.text}" for one in by_role["meaning"])
    yield from ("alarming words are spoken" for _ in by_role["speech"])
    yield from ("alarming words are written" for _ in by_role["screen"] + by_role["subtitles"])


def _sentences(event: Event, by_role: ByRole) -> Iterator[str]:
    setting = " ".join(one.text for one in by_role["setting"])
    where = f"{setting}, " * bool(setting)
    yield from (where + one.text for one in by_role["action"])
    yield from (f"{where}it looks as if {one.text}" for one in by_role["possible_action"])
    yield from (f"{where}the picture matches {quoted(one.text)}" for one in by_role["match"])
    for one in by_role["nearest_label"]:
        yield f"{where}something seems to happen, but no label fits it well; the nearest is {quoted(one.text)}"
    yield from ("; ".join([text, *(one.text for one in by_role["novelty"])]) for text in _anomalies(by_role))
    if by_role["detail"]:
        yield ", and ".join(one.text for one in by_role["detail"])
    yield from (f"{one.text} at {clock(one.time_s)}" for one in by_role["onset"])
    yield from (one.text for one in by_role["caption"])
    yield from _endings(by_role["ending"])
    yield from (one.text for one in by_role["medium"])
    for one in by_role["context"]:
        yield one.text + ", which the policy sends to review" * (event.verdict == "review")
    yield from (f"{_sound_like(one)} is heard at {clock(one.time_s)}" for one in by_role["sound"])
    yield from (quotation(one) for role in _QUOTING for one in by_role[role])
    yield from (f"it seems that someone {one.text}" for one in by_role["meaning"])
    yield from (f"it could also be just {one.text}" for one in by_role["alternative"])
    yield from (f"the captioner reads it differently: {quoted(one.text)}" for one in by_role["doubt"])
    if event.raised_by in ("sound", "text") and not by_role["meaning"]:
        yield "the picture does not confirm it" if event.key_frames else "there is no picture to confirm it"


def quotation(words: Evidence) -> str:
    return f"at {clock(words.time_s)} {_QUOTING[words.role]} {quoted(words.text)}"


def endings_of(evidence: list[Evidence]) -> list[str]:
    return list(map(finished, _endings(evidence)))


def finished(sentence: str) -> str:
    return capitalised(sentence) + "." * (not sentence.endswith(('."', '!"', '?"')))


def _endings(evidence: list[Evidence]) -> Iterator[str]:
    for time, endings in groupby(sorted(evidence, key=attrgetter("time_s")), _when):
        yield f"{time} " + ", and ".join(one.text for one in endings)


def _when(ending: Evidence) -> str:
    """What the detection itself says is about the last frames so far; the rest was seen on one frame."""
    return "in the last frames," if ending.kind == "frame" else f"at {clock(ending.time_s)}"


def _anomalies(by_role: ByRole) -> Iterator[str]:
    return (f"{mover.text}, {how.text}" for mover, how in zip(by_role["mover"], by_role["anomaly"], strict=True))


def _sound_like(sound: Evidence) -> str:
    return f"a sound like {_SOUND_NAMES.get(sound.text, sound.text)}"
