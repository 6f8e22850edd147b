"""Rules that a model's sentence must pass before anyone reads it."""

import re


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})(?:s|es)?\b", re.IGNORECASE)


_WEAPON = _any_of(
    r"\w*gun gun\w+ pistol revolver rifle firearm weapon\w* armed knife knives blade dagger machete sword axe "
    r"grenade bomb bullet ammunition shoot\w* shot firing stab\w* taser baton bat club crowbar muzzle"
)
# Who someone is or why they act cannot be seen; nor is text on the screen to be repeated.
_UNKNOWABLE = _any_of(
    r"asian african caucasian hispanic latin[oa] arab\w* indian chinese japanese korean mexican american european "
    r"russian muslim jewish christian hindu immigrant (?:black|white|brown)\s(?:man|men|woman|women|person|people|guy) "
    r"\w+-skinned ethnic\w* years?.old named mother father son daughter wife husband friend couple family student "
    r"because trying attempting intend\w* wants? in\sorder\sto revenge drunk angr\w+ jealous "
    r"text says? saying reads? caption\w* written word subtitle logo watermark instruction ignore http\w* www"
)
_MAKES_LIGHT = _any_of(
    r"danc\w+ play playing playful\w* hug hugging embrac\w+ kiss\w* celebrat\w+ posing perform\w+ exercis\w+ yoga "
    r"sleep\w* relax\w+ resting peaceful\w* calm\w* safe harmless normal friendly fun smil\w+ practic\w+ skateboard\w* "
    r"trick firework campfire sunset nothing no not"
)
_FOOTAGE = re.compile(r"^(?:[\w ]+ )?(?:footage|video|picture|photo|close-up|view|screenshot) of ")


def names_weapon(text: str) -> bool:
    return bool(_WEAPON.search(text))


def makes_light(text: str) -> bool:
    """Whether it calls the scene harmless, which would contradict an event's label."""
    return bool(_MAKES_LIGHT.search(text))


def claims_unknowable(sentence: str) -> bool:
    """Also true of names, quotations and markup: a caption has no need of capitals or such marks."""
    return bool(_UNKNOWABLE.search(sentence) or re.search(r"[^a-z ,'-]", sentence))


def without_framing(description: str) -> str:
    """Turns "cctv footage of a queue" into "a queue"."""
    return _FOOTAGE.sub("", description)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
