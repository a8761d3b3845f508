"""The failures that users meet. Each message names the cause and the remedy."""

from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches


class VkbrotError(Exception):
    """Any failure that vkbrot can explain."""

    exit_status = 1


class InputError(VkbrotError):
    """A scene, a film, a picture or an argument cannot be used as it is."""

    exit_status = 2


class DeviceError(VkbrotError):
    """There is no device that can do the work."""

    exit_status = 3


class BusyError(VkbrotError):
    """Another run is writing the same files."""


class WorkerError(VkbrotError):
    """A worker has failed, and its unsaved rounds are lost. Another try may work."""


class DeviceLostError(DeviceError, WorkerError):
    """The driver has reset the device, or a cluster's worker has gone."""


class Interrupted(KeyboardInterrupt):
    """The user asked for a stop, and the work so far is saved."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Returns a sentence that offers the word that was probably meant, or else all known words."""
    known = list(known)
    if meant := mistyped(word, known):
        return f"Did you mean {meant}?"
    return f"Choose from {', '.join(known)}."


def mistyped(word: str, known: Iterable[str]) -> str | None:
    """Finds the known word that differs from this one by a few letters, or only in its ending."""
    for near in get_close_matches(word[:80], list(known)):
        unshared = (Counter(word) - Counter(near)) + (Counter(near) - Counter(word))
        if unshared.total() <= 2 + len(word) // 8 or word[:4] == near[:4]:
            return near
    return None


def quoted(value: object) -> str:
    """Quotes a user's value for a message, shortened and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def explain(error: Exception) -> str:
    """Returns the message to show for an error, whether vkbrot raised it or the system did."""
    if isinstance(error, OSError) and error.strerror:
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror}. Fix that or choose another path, then run again."
    if isinstance(error, VkbrotError):
        return str(error)
    return f"{type(error).__name__}: {error}"
