"""Optuna studies: where they are kept, what they are called, and when one may be gone on with."""

import hashlib
import json
import re
import time
from dataclasses import dataclass
from typing import Any

import optuna
from optuna.storages import BaseStorage, InMemoryStorage, RDBStorage

from vkbrot.errors import InputError, quoted
from vkbrot.files import cache_folder, user_path
from vkbrot.progress import log
from vkbrot.replacing import move_aside
from vkbrot.tune.journal import open_journal

_TRIES_TO_CONNECT = 4  # Two processes that start on an empty database trip over each other.


@dataclass(frozen=True)
class StudyOptions:
    storage: str | None = None
    name: str | None = None
    sampler: str = "tpe"
    fresh: bool = False


def open_study(options: StudyOptions, title: str, attributes: dict[str, Any]) -> optuna.Study:
    """Opens a study whose `attributes` match, so that its trials compare.

    `title` begins its default name.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    attributes = json.loads(json.dumps(attributes))
    code = hashlib.sha256(json.dumps(attributes, sort_keys=True).encode()).hexdigest()[:6]
    name = options.name or f"{title} #{code}"
    storage = _given(options.storage) if options.storage else _in_the_cache(options.name or title)
    known = {study.study_name: study.user_attrs for study in storage.get_all_studies()}

    if name in known and options.fresh:
        _move_study_aside(storage, name, set(known))
    elif keys := _differences(known.get(name, {}), attributes):
        raise InputError(
            f"The study {quoted(name)} differs in {keys}, so its trials cannot be compared with "
            "these. Name another --study, or begin again with --fresh."
        )
    elif name not in known and (earlier := [x for x in known if x.startswith(f"{title} #")]):
        keys = _differences(known[earlier[-1]], attributes)
        log.info("The earlier study, %s, differs in %s, so this is a new one.", earlier[-1], keys)

    study = optuna.create_study(
        storage=storage, study_name=name, direction="maximize", load_if_exists=True
    )
    if not study.user_attrs and study.get_trials(deepcopy=False):
        raise InputError(f"The study {quoted(name)} is not vkbrot's. Name another --study.")
    for key in attributes.keys() - study.user_attrs.keys():
        study.set_user_attr(key, attributes[key])
    return study


def _differences(old: dict[str, Any], new: dict[str, Any]) -> str:
    return ", ".join(key for key, value in new.items() if old.get(key, value) != value)


def _move_study_aside(storage: BaseStorage, name: str, taken: set[str]) -> None:
    aside = next(x for n in range(1, len(taken) + 2) if (x := f"{name}.old{n}") not in taken)
    optuna.copy_study(
        from_study_name=name, from_storage=storage, to_storage=storage, to_study_name=aside
    )
    optuna.delete_study(study_name=name, storage=storage)
    log.info("The earlier trials are now the study %s.", aside)


def _given(url: str) -> BaseStorage:
    if "://" not in url:
        return open_journal(user_path(url))
    for tries_left in reversed(range(_TRIES_TO_CONNECT)):
        try:
            return RDBStorage(url)
        except Exception as error:  # Each database's driver has its own.
            cause = str(error).partition("\n")[0]
            time.sleep(0.3 * bool(tries_left))
    shown = re.sub(r"(://[^:/@]*):.*@", r"\1:***@", url)
    raise InputError(f"--storage: {shown} cannot be opened: {cause.replace(url, shown)}")


def _in_the_cache(title: str) -> BaseStorage:
    path = cache_folder() / "studies" / (re.sub(r"\W+", "-", title.lower())[:150] + ".log")
    try:
        try:
            return open_journal(path)
        except InputError:
            move_aside(path, "is a damaged study")
            return open_journal(path)
    except OSError as error:
        log.warning("The study cannot be kept for later: %s", error)
        return InMemoryStorage()
