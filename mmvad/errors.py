"""Errors whose message is one sentence that names the cause and what to do."""


class MmvadError(Exception):
    """Base of every error that mmvad raises on purpose."""


class UsageError(MmvadError, ValueError):
    """An option, label, policy or annotation table is wrong."""


class MediaError(MmvadError):
    """A file could not be read as video, sound or an image."""


class ModelError(MmvadError):
    """A model could not be fetched or loaded."""


class ReplyError(MmvadError):
    """A captioner or LLM gave no usable reply."""


class LibraryError(MmvadError):
    """A library cannot be opened, read or written."""


class DecisionConflict(LibraryError):
    """Somebody else decided on the video first, or its report has changed."""


class PolicyConflict(LibraryError):
    """Somebody else saved a policy first."""


class ItemConflict(LibraryError):
    """A platform's ID already belongs to other bytes."""


class Cancelled(MmvadError):
    """A job was cancelled while it ran."""


def first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]
