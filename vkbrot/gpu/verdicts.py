"""Remembers what a check of a driver has found, from one command to the next."""

import hashlib
import platform
from collections.abc import Callable, Collection
from contextlib import suppress

from vkbrot.drafts import write_text
from vkbrot.files import cache_folder
from vkbrot.gpu.adapter import Adapter
from vkbrot.version import __version__


def remembered(
    adapter: Adapter, subject: object, find_out: Callable[[], str], passes: Collection[str]
) -> str:
    """Returns the check's verdict. Only one of `passes` is remembered, so a failure is tried again.

    `subject` names the check, and the kernels that it runs.
    """
    # On a Mac, the compiler of shaders comes with the system, and not with the driver.
    facts = adapter.name, adapter.kind, adapter.driver, platform.mac_ver()[0], __version__, subject
    path = cache_folder() / "checks" / hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
    with suppress(OSError, ValueError):
        if (verdict := path.read_text("utf-8")) in passes:
            return verdict
    if (verdict := find_out()) in passes:
        with suppress(OSError):  # Then the next command checks again.
            write_text(path, verdict)
    return verdict
