"""A verdict for each file that is named, or that a manifest lists."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from vkbrot.develop.sheet import is_a_sheet
from vkbrot.errors import DeviceError, InputError, VkbrotError, explain
from vkbrot.files import file_sha256
from vkbrot.jobs import manifest
from vkbrot.progress import Progress
from vkbrot.record.reading import holds_a_scene, is_film
from vkbrot.verifying.files import require_whole
from vkbrot.verifying.matching import Expected
from vkbrot.verifying.retracing import Retracer


class Claim(NamedTuple):
    """A file, and what a manifest says of it."""

    path: Path
    sha256: str | None = None
    digest: str | None = None
    error: str | None = None


def verdicts(
    paths: Iterable[Path], expected: Expected | None, retracer: Retracer | None, progress: Progress
) -> Iterator[dict[str, Any]]:
    files = [file for path in paths for file in _files_meant_by(path)]
    claims = [claim for file in files for claim in _claims_of(file)]
    claims += _unlisted(expected, files) if expected else []
    for done, claim in enumerate(claims, 1):
        verdict = {"path": str(claim.path), "ok": True, "error": None, "unchecked": None}
        try:
            yield verdict | _check(claim, expected, retracer, progress)
        except DeviceError:
            raise
        except (VkbrotError, OSError) as error:
            yield verdict | {"ok": False, "error": explain(error)}
        progress("Verifying", done, len(claims))


def _check(
    claim: Claim, expected: Expected | None, retracer: Retracer | None, progress: Progress
) -> dict[str, Any]:
    path = claim.path
    if claim.error or not path.exists():
        raise InputError(claim.error or f"{path} is missing.")
    if claim.sha256 and file_sha256(path) != claim.sha256:
        raise InputError(f"{path} is not the file that the manifest lists.")
    if claim.sha256 and not holds_a_scene(path):
        return {"unchecked": "its scene, which it does not record"} if expected or retracer else {}
    if path.name.endswith(".contact.png") and is_a_sheet(path):
        return {"unchecked": "anything: it is a contact sheet"}
    found = require_whole(path, progress)
    if not {"digest", "samples", "complete"} <= found.record.keys():
        raise InputError(f"{path}: its record is damaged.")
    if claim.digest and found.record["digest"] != claim.digest:
        raise InputError(f"{path} has another digest than the manifest lists.")
    if expected:
        expected.require(path, found)
    if retracer:
        retracer.require_its_digest(path, found)
    return {"unchecked": found.unchecked} | {x: found.record[x] for x in ("digest", "complete")}


def _files_meant_by(path: Path) -> list[Path]:
    """A folder of results stands for its manifests."""
    if not path.is_dir() or is_film(path):
        return [path]
    if manifests := sorted(path.glob(f"*{manifest.SUFFIX}")):
        return manifests
    raise InputError(f"{path} is no film, and holds no batch's manifest. Name the files in it.")


def _unlisted(expected: Expected, files: list[Path]) -> list[Claim]:
    """A bad scene fails. So does a job that the manifests lack, as after a night cut short."""
    manifests = [path for path in files if path.name.endswith(manifest.SUFFIX)]
    entries = [entry for path in manifests for entry in manifest.entries_in(path) or ()]
    listed, told = {x["name"] for x in entries}, {x.get("error") for x in entries}
    bad = [Claim(Path(x.origin.source or ""), error=x.error) for x in expected.faults]
    return [claim for claim in bad if claim.error not in told] + [
        Claim(job.film, error=f"{job.origin} is not in the manifest. Render it.")
        for job in expected.jobs
        if manifests and job.scene.name not in listed
    ]


def _claims_of(path: Path) -> list[Claim]:
    if not path.name.endswith(manifest.SUFFIX):
        return [Claim(path)]
    try:
        entries = manifest.entries_in(path) or []
        return [x for entry in entries for x in _claims_in(entry, path)] or [_no_manifest(path)]
    except (LookupError, TypeError, AttributeError):
        return [_no_manifest(path)]


def _no_manifest(path: Path) -> Claim:
    return Claim(path, error=f"{path} is missing, or is no batch's manifest.")


def _claims_in(entry: manifest.Entry, path: Path) -> list[Claim]:
    if entry["error"]:
        return [Claim(path, error=f"{entry['name']} failed: {entry['error']}")]
    pictures, film = manifest.files_of(entry, path.parent)
    claims = [Claim(picture, sha256, entry["digest"]) for picture, sha256 in pictures.items()]
    return claims + ([Claim(film, digest=entry["digest"])] if film else [])
