"""The JSON Schema of a scene's file."""

import warnings
from typing import Any

from vkbrot.scene.model import Scene


def scene_schema() -> dict[str, Any]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Pydantic warns of defaults that have no JSON form.
        schema = Scene.model_json_schema()
    layer, output = ({"$ref": f"#/$defs/{name}"} for name in ("Layer", "Output"))
    one_output = {"anyOf": [{"type": "string"}, output]}
    properties = schema["properties"]
    properties["size"]["default"], properties["bleed"]["default"] = 1024, 0
    properties |= {
        "layers": {"anyOf": [layer, {"type": "array", "items": layer, "maxItems": 8}]},
        "view": {"anyOf": [{"const": "fit"}, {"$ref": "#/$defs/View"}]},
        "output": {"anyOf": [one_output, {"type": "array", "items": one_output}]},
        "extends": {"type": ["string", "array"], "description": "Other scenes' files, or presets."},
        "sweep": {"type": "object", "description": "Dotted keys, each with a list of values."},
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema
