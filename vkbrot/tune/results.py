"""A tuning with what it was found for, as best.yaml holds it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from vkbrot.errors import InputError
from vkbrot.files import user_path
from vkbrot.gpu.adapter import Adapter
from vkbrot.knobs import KNOBS
from vkbrot.progress import log
from vkbrot.scene import document
from vkbrot.scene.fields import Section
from vkbrot.scene.tuning import LABELS, TuningField
from vkbrot.trace.kernels import kernels_hash

TuningSource = str | PathLike[str] | Mapping[str, Any]

_MOST_FILES = 10_000


@dataclass(frozen=True)
class TuningResult:
    tuning: dict[str, int]
    labels: dict[str, str] = field(default_factory=dict)  # Some of LABELS. Older files have none.
    source: str = ""

    def as_yaml(self, comment: str) -> str:
        return f"# {' '.join(comment.split())}\n" + yaml.safe_dump(
            self.labels | self.tuning, sort_keys=False
        )


def labels_for(adapter: Adapter, kind: str) -> dict[str, str]:
    return dict(zip(LABELS, (adapter.name, adapter.driver, kernels_hash(), kind), strict=True))


class _Knobs(Section):
    tuning: TuningField


def read_result(source: TuningSource, flag: str) -> TuningResult:
    """Reads a tuning from a mapping, a file, KEY=VALUE pairs, or the name of some defaults."""
    tree: Any
    if isinstance(source, Mapping):
        tree = dict(source)
    elif source == "default":
        tree = {}
    elif source in ("cpu", "gpu") and not Path(source).exists():
        tree = {name: getattr(knob, str(source)) for name, knob in KNOBS.items()}
    elif "=" in str(source) and not str(source).lower().endswith((".yaml", ".yml", ".json")):
        pairs = (pair.partition("=") for pair in str(source).split(",") if pair.strip())
        tree = {document.canonical(key): number for key, _, number in pairs}
    else:
        tree, flag = next(filter(None, document.read(user_path(source))), {}), str(source)
    tuning = _Knobs.read({"tuning": tree}, flag).tuning
    return TuningResult(tuning, {key: str(tree[key]) for key in LABELS if key in tree}, str(source))


def read_folder(folder: Path) -> tuple[TuningResult, ...]:
    """Reads every YAML file under a folder that names a device and a kind.

    It ignores other files, and results that were moved aside, such as best.old1.yaml.
    """
    files = filter(Path.is_file, folder.rglob("*.y*ml"))
    paths = sorted(path for path in files if not re.search(r"\.old\d+$", path.stem))
    if len(paths) > _MOST_FILES:
        raise InputError(f"--tuning: {folder} holds over {_MOST_FILES} YAML files, the limit.")
    results = tuple(read_result(path, "--tuning") for path in paths if _is_labelled(path))
    if not results:
        raise InputError(
            f"--tuning: {folder} holds no result that names its device and kind of scene. Make "
            "one with `vkbrot tune -o`, or name a single file."
        )
    return results


def _is_labelled(path: Path) -> bool:
    try:
        tree: Any = next(filter(None, document.read(path)), {})
    except InputError as error:
        log.warning("%s It is skipped.", error)
        return False
    return isinstance(tree, dict) and {"device", "kind"} <= tree.keys()
