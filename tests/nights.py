"""What the tests of batches and animations share."""

import json
from pathlib import Path

from helpers import ROUND, cli_json

TWO_FRAMES = {"frames": 2, "keys": [{"at": 1, "view": {"span": 3}}]}


def manifest(path="out/batch.manifest.json"):
    return {job["name"]: job for job in json.loads(Path(path).read_text())["jobs"]}


def traced(*arguments, **options):
    """Renders, and gives the rounds that each job traced."""
    return [result["traced"] // ROUND for result in cli_json("render", *arguments, **options)]
