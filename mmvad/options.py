"""Every setting of an analysis, in one object."""

import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from mmvad.errors import UsageError
from mmvad.policy import Policy

PathLike = str | os.PathLike[str]

PRESET_CAPTIONERS = {"default": None, "best": "Qwen/Qwen3-VL-8B-Instruct"}
# A server that holds one model takes any name for it.
_SERVERS_OWN = "default"


@dataclass(frozen=True, kw_only=True)
class Options:
    """A model is a hub name or a local folder; with a server's URL beside it, it is that server's name for it."""

    policy: Policy | PathLike | None = None
    sensitivity: float | None = None
    """From 0 (fewest false alarms) to 1 (fewest misses). Overrides the policy's."""
    explain: bool = True
    speech: bool = True
    thorough: bool = False
    """Look at every second twice, however calm it seems."""
    head: PathLike | None = None
    """A file from `mmvad train`, or "none" for zero-shot scoring."""
    scene: PathLike | None = None
    key_frames: PathLike | None = None
    """A folder for each event's key frames, as JPEG with the region marked."""
    obscure_people: bool = False
    """In every picture that is stored, handed over or sent to a model server."""

    device: str = "auto"
    int8: bool = True
    vision_model: str = "google/siglip2-base-patch16-224"
    verify_model: str = "google/siglip2-large-patch16-256"
    video_model: str = "microsoft/xclip-base-patch32"
    detector: str = "facebook/detr-resnet-50"
    sound_model: str = "openai/whisper-tiny"
    speech_model: str = "openai/whisper-base"
    sentence_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    meaning_model: str = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
    vqa_model: str = "Salesforce/blip-vqa-base"
    preset: str = "default"
    """`best` supplies a capable captioner, for a GPU or a server."""
    captioner: str | None = None
    captioner_url: str | None = None
    captioner_weight: float = 0.0
    llm: str | None = None
    llm_url: str | None = None
    llm_weight: float = 0.0
    """How far that model's judgement moves an event. `mmvad weigh` measures both weights."""
    server_timeout_s: float = 60.0

    def __post_init__(self) -> None:
        if self.sensitivity is not None and not 0 <= self.sensitivity <= 1:
            raise UsageError(f"The sensitivity is {self.sensitivity}; give a number from 0 to 1.")
        if not (self.captioner_weight >= 0 and self.llm_weight >= 0 and self.server_timeout_s > 0):
            raise UsageError("A model's weight must be 0 or more, and the server time-out above 0.")
        if self.preset not in PRESET_CAPTIONERS:
            raise UsageError(f"The preset is {self.preset!r}; give {' or '.join(PRESET_CAPTIONERS)}.")
        if self.device.partition(":")[0] not in ("auto", "cpu", "cuda", "mps"):
            raise UsageError(f"The device is {self.device!r}; give auto, cpu, cuda, cuda:N or mps.")
        for url in filter(None, (self.captioner_url, self.llm_url)):
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc or parts.query:
                raise UsageError(
                    "A server's URL must look like http://localhost:8080/v1, with any key in MMVAD_API_KEY instead."
                )

    @property
    def captioner_name(self) -> str | None:
        return self.captioner or PRESET_CAPTIONERS[self.preset] or (self.captioner_url and _SERVERS_OWN)

    @property
    def llm_name(self) -> str | None:
        return self.llm or (self.llm_url and _SERVERS_OWN)

    def load_policy(self) -> Policy:
        if isinstance(self.policy, Policy):
            policy = self.policy
        else:
            policy = Policy.default() if self.policy is None else Policy.load(self.policy)
        return policy if self.sensitivity is None else policy.model_copy(update={"sensitivity": self.sensitivity})
