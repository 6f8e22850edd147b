"""Rules that a model's sentence must pass before anyone reads it."""

import re

NUMBERS = {
    "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9, "ten": 10,
    "fifteen": 15, "twenty": 20, "thirty": 30,
}  # fmt: skip


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(words.split())})(?:s|es)?\b", re.IGNORECASE)


_WEAPON = _any_of(
    r"\w*gun gun\w+ pistol revolver rifle firearm weapon\w* armed knife knives blade dagger machete sword axe "
    r"grenade bomb bullet ammunition shoot\w* shot firing stab\w* taser baton bat club crowbar muzzle "
    r"\w*hammer hatchet spear pipe stick rod chain wrench cleaver razor wield\w* brandish\w*"
)
# Who someone is or why they act cannot be seen; nor is text on the screen to be repeated.
_UNKNOWABLE = _any_of(
    r"asian african caucasian hispanic latin[oa] arab\w* indian chinese japanese korean mexican american european "
    r"russian muslim jewish christian hindu immigrant (?:black|white|brown)\s(?:man|men|woman|women|person|people|guy) "
    r"\w+-skinned ethnic\w* years?.old named called mother father son daughter wife husband friend family "
    r"because intend\w* wants? in\sorder\sto revenge drunk jealous "
    r"text says? saying reads? caption\w* written word subtitle logo watermark instruction ignore http\w* www"
)
_MAKES_LIGHT = _any_of(
    r"danc\w+ play playing playful\w* hug hugging embrac\w+ kiss\w* celebrat\w+ posing perform\w+ exercis\w+ yoga "
    r"sleep\w* relax\w+ resting peaceful\w* calm\w* safe harmless normal friendly fun smil\w+ practic\w+ skateboard\w* "
    r"trick firework campfire sunset"
)
_NEGATED = re.compile(r"\b(?:no|not|nobody|none|nothing|never|neither|without)\b[^,;]*")
_DENIED_THING = re.compile(r"\b(?:no|nor|without)(?: an?| any| visible)? [\w-]+")
# A capital within a sentence starts a name, unless as in SUV or T-shirt.
_NAME = re.compile(r"(?<!^)\b[A-Z][a-z]")
_MARKUP = re.compile(r"[^\w ,;:'()/\u2013\u2014\u2019-]|_|/.*/")
_FUNCTION_WORDS = (
    "a an the mostly only alone and or but of in on at to from with into onto by beside behind near nearby next over "
    "under across along through towards? while as who that which is are was were has have had then its their it they "
    "them one another other several some both each up down off out away around against between where when before "
    "after about be being amid"
).replace(" ", "|")
_THING = re.compile(
    rf"\b(?:an?|the|with|in|on|and|several|its|their|{'|'.join(NUMBERS)}) "
    rf"(?=((?:(?!(?:{_FUNCTION_WORDS}|{'|'.join(NUMBERS)})\b)[a-z][a-z-]+ ?){{1,3}}))"
)
# Parts of the picture or of its time, which are not things in it.
_ABSTRACT = _any_of(
    "side left right front back middle centre center end start clip video frame view scene camera "
    "foreground background distance place setting corner edge way time date group "
    # Events, which are not things either.
    "crash collision accident impact fight fighting brawl scuffle struggle attack incident"
)
# After "a", a last word with an s is the verb.
_VERB_AFTER_ONE = re.compile(r"\b((?:an?|one|another) (?:[\w-]+ ){1,3}?)[a-z]+[^s\W]s\b")
_CLAUSE_END = re.compile(r"[,;]| while | as | and (?=the|a )")
_FOOTAGE = re.compile(r"^(?:[\w ]+ )?(?:footage|video|picture|photo|close-up|view|screenshot) of ")


def names_weapon(text: str) -> bool:
    return bool(_WEAPON.search(text))


def makes_light(text: str) -> bool:
    """Whether it calls the scene harmless, which would contradict an event's label."""
    return bool(_MAKES_LIGHT.search(text))


def claims_unknowable(sentence: str) -> bool:
    """Also true of names, quotations and markup."""
    return bool(_UNKNOWABLE.search(sentence) or _NAME.search(sentence) or _MARKUP.search(sentence))


def affirmed(sentence: str) -> str:
    """In lower case, without what it denies: "no car stops" names no car."""
    return _NEGATED.sub("", sentence.lower())


def weapon_claims(sentence: str) -> str:
    """In lower case, without only the things denied outright: "no one stops a gunman" still names one."""
    return _DENIED_THING.sub("", sentence.lower())


def things_in(text: str) -> list[str]:
    """Roughly, its noun phrases. One may bring its verb along, which the VQA model does not mind."""
    phrases = (one.strip() for one in _THING.findall(_VERB_AFTER_ONE.sub(r"\1is", text)))
    return list(dict.fromkeys(one for one in phrases if not _ABSTRACT.search(one)))


def clauses_in(text: str) -> list[str]:
    return [one.strip() for one in _CLAUSE_END.split(text) if len(one.split()) > 2]


def without_framing(description: str) -> str:
    """Turns "cctv footage of a queue" into "a queue"."""
    return _FOOTAGE.sub("", description)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
