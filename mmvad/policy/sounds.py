"""The names of the sounds that a policy can listen for."""

import difflib
from functools import lru_cache

from mmvad.texts import is_same_name

# The default sound model's classes.
BUILT_IN = ("gunshot", "explosion", "siren", "breaking glass", "crying")
# CLAP takes any name. These are not mistaken for misspellings when it is not in use.
NEEDING_CLAP = ("scream", "shouting", "alarm", "dog barking", "car crash", "screeching tyres")


@lru_cache(maxsize=1024)
def usual_sound_name(name: str) -> str:
    """Turns "Gunshots" into "gunshot", and "glass breaking" into "breaking glass"."""
    return next((known for known in BUILT_IN + NEEDING_CLAP if is_same_name(known, name)), name.lower())


def nearest_sound_name(name: str) -> str:
    return difflib.get_close_matches(name, BUILT_IN + NEEDING_CLAP, n=1, cutoff=0)[0]
