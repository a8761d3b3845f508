"""A verdict for each file that is named, or that a manifest lists."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from vkbrot.develop.inspection import Inspector
from vkbrot.develop.sheet import is_a_sheet
from vkbrot.errors import DeviceError, InputError, VkbrotError, explain
from vkbrot.files import file_sha256, real_path
from vkbrot.jobs import manifest
from vkbrot.progress import Progress
from vkbrot.record.reading import holds_a_scene, is_film
from vkbrot.scene.output import DEPTHS
from vkbrot.stamps import content_hash
from vkbrot.verifying.expected import Expected
from vkbrot.verifying.files import require_whole
from vkbrot.verifying.retracing import Retracer


class Claim(NamedTuple):
    """A file, and what a manifest says of it."""

    path: Path
    sha256: str | None = None
    tiles_sha256: str | None = None
    digest: str | None = None
    error: str | None = None


def files_meant_by(paths: Iterable[Path]) -> Iterator[Path]:
    """Yields the paths, with each folder of results replaced by its manifests."""
    for path in paths:
        if not path.is_dir() or is_film(path):
            yield path
        elif manifests := sorted(path.glob(f"*{manifest.SUFFIX}")):
            yield from manifests
        else:
            raise InputError(f"{path} is not a film, and holds no manifest. Name the files in it.")


def verdicts(
    files: Iterable[Path], expected: Expected | None, retracer: Retracer | None, progress: Progress
) -> Iterator[dict[str, Any]]:
    claims = [claim for file in files for claim in _claims_of(file)]
    inspector = expected.inspector if expected else Inspector()
    for done, claim in enumerate(claims, 1):
        try:
            yield _verdict(claim.path) | _check(claim, inspector, expected, retracer, progress)
        except DeviceError:
            raise
        except (VkbrotError, OSError) as error:
            yield _verdict(claim.path, explain(error))
        progress("Verifying", done, len(claims))
    if expected:
        told = {real_path(claim.path) for claim in claims}
        yield from (_verdict(path, error) for path, error in expected.failures(told))


def _verdict(path: Path, error: str | None = None) -> dict[str, Any]:
    return {"path": str(path), "ok": not error, "error": error, "unchecked": None}


def _check(
    claim: Claim,
    inspector: Inspector,
    expected: Expected | None,
    retracer: Retracer | None,
    progress: Progress,
) -> dict[str, Any]:
    path = claim.path
    if claim.error or not path.exists():
        raise InputError(claim.error or f"{path} is missing.")
    if claim.sha256 and file_sha256(path) != claim.sha256:
        raise InputError(f"{path} is not the file that the manifest lists.")
    if claim.tiles_sha256 and content_hash(path) != claim.tiles_sha256:
        raise InputError(f"{path}: its tiles are not those that the manifest lists.")
    if not holds_a_scene(path) and path.is_file():
        stamped = inspector.inspect(path)
        if claim.sha256 or not stamped.fault:
            if expected:
                expected.require(path, stamped)
            is_unchecked = retracer or (expected and stamped.fault)
            return {"unchecked": "its scene, which it does not record"} if is_unchecked else {}
        if path.suffix[1:].lower() in DEPTHS:
            raise InputError(f"{path} {stamped.fault}, and no manifest lists it.")
    if path.name.endswith(".contact.png") and is_a_sheet(path):
        return {"unchecked": "anything: it is a contact sheet"}
    found = require_whole(path, inspector, progress)
    if claim.digest and found.record["digest"] != claim.digest:
        raise InputError(f"{path} has another digest than the manifest lists.")
    if expected:
        expected.require(path, found.content)
    if retracer:
        retracer.require_its_digest(path, found)
    return {"unchecked": found.unchecked} | {x: found.record[x] for x in ("digest", "complete")}


def _claims_of(path: Path) -> list[Claim]:
    if not path.name.endswith(manifest.SUFFIX):
        return [Claim(path)]
    try:
        entries = manifest.entries_in(path) or []
        return [x for entry in entries for x in _claims_in(entry, path)] or [_no_manifest(path)]
    except (LookupError, TypeError, AttributeError):
        return [_no_manifest(path)]


def _no_manifest(path: Path) -> Claim:
    return Claim(path, error=f"{path} is missing, or is not a batch's manifest.")


def _claims_in(entry: manifest.Entry, path: Path) -> list[Claim]:
    if entry["error"]:
        return [Claim(path, error=f"{entry['name']} failed: {entry['error']}")]
    pictures, film = manifest.listed_files(entry, path.parent)
    tiles = {path.parent / name: x for name, x in entry.get("tiles_sha256", {}).items()}
    claims = [Claim(x, sha256, tiles.get(x), entry["digest"]) for x, sha256 in pictures.items()]
    return claims + ([Claim(film, digest=entry["digest"])] if film else [])
