"""What becomes of a draft whose writer fails."""

import errno
import os
import resource
from contextlib import contextmanager
from pathlib import Path

import pytest
from developing import clouds
from helpers import film_of, names_in
from PIL import Image

from vkbrot.develop.formats import video
from vkbrot.drafts import replacing
from vkbrot.errors import explain
from vkbrot.progress import silent
from vkbrot.replacing import Replacer
from vkbrot.scene.output import Output
from vkbrot.stamps import tiles_of

OUTPUTS = [{"path": f"a.{kind}"} for kind in ("png", "tif", "jpg", "exr", "pdf", "npy", "dzi")]
OUTPUTS += [{"path": "a.tif", "compression": kind} for kind in ("lzw", "none")]


@contextmanager
def failing_past(size, name):
    """The block must fail in the system's own words, once a file has this size."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with pytest.raises(OSError) as failure:
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert failure.value.errno == errno.EFBIG
    assert explain(failure.value).startswith(f"{name}: File too large.")


@pytest.mark.parametrize("output", OUTPUTS, ids=lambda x: "-".join(x.values()))
def test_a_full_disk_is_reported_in_the_systems_words_whatever_the_library(output, capfd):
    film = film_of(clouds(150, 100))
    film.develop(output)
    largest = max(path.stat().st_size for path in [Path(output["path"]), *Path().glob("a_*/*/*")])
    before, names = Path(output["path"]).read_bytes(), names_in()
    for size in largest // 2, largest - 2000, largest - 200:
        with failing_past(size, output["path"]):
            film.develop(output, changes={"dpi": 200})
    assert (Path(output["path"]).read_bytes(), names_in()) == (before, names)
    assert not capfd.readouterr().err


def test_a_full_disk_under_ffmpeg_is_reported_in_the_systems_words():
    Image.effect_noise((128, 128), 90).convert("RGB").save("frame.png")
    with failing_past(10, "a.mp4"):
        video.write(Output(path=Path("a.mp4")), [Path("frame.png")] * 2000, 24, Replacer(), silent)
    assert names_in() == ["frame.png"]


def test_a_disk_that_a_pyramids_tiles_have_filled_is_reported_as_full(monkeypatch):
    def fsync(_):
        if list(Path().glob(".draft-*_files")):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"), Replacer().writing(Path("a.dzi")) as draft:
        tiles_of(draft).mkdir()
        raise OSError("odd words")
    assert names_in() == []


def test_a_librarys_error_is_kept_if_the_disk_has_room():
    with pytest.raises(OSError, match="odd words"), replacing(Path("a.png")):
        raise OSError("odd words")
    assert names_in() == []
