"""All that a page may ask. No request can hold a path, or a key of a scene that takes one."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from vkbrot.errors import InputError, quoted
from vkbrot.formula.routines import MAX_PARAMETERS
from vkbrot.formula.syntax import MAX_CHARACTERS
from vkbrot.scene.recipe import MAX_STEPS

MOST_BYTES = 2**14

Word = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]{0,30}$")]
Text = Annotated[str, Field(max_length=2 * MAX_CHARACTERS)]
Side = Annotated[int, Field(ge=1, le=2**15)]
Steps = Annotated[int, Field(ge=1, le=MAX_STEPS)]
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Plane = Literal["zr_cr", "zi_ci", "zr_ci", "zi_cr"]
Slider = Literal["exposure", "gamma", "clarity", "glow", "saturation", "denoise"]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class View(_Strict):
    center: tuple[Coordinate, Coordinate]
    span: Annotated[float, Field(gt=0)]
    rotate: float


class Change(_Strict):
    """Changes with the same `gesture` take each other's place, and are undone as one."""

    type: Literal["change"]
    gesture: Annotated[str, Field(max_length=64)] | None = None
    view: View | Literal["fit"] | None = None
    projection: dict[Plane, float] = {}
    formula: Text | None = None
    parameters: dict[Word, tuple[float, float] | Text] = Field({}, max_length=MAX_PARAMETERS)
    steps: tuple[Steps, Steps] | None = None
    look: Word | None = None
    tone: dict[Slider, float | Literal["auto"]] = {}


class Watch(_Strict):
    type: Literal["watch"]
    window: tuple[Side, Side]
    room: tuple[Side, Side]


class Save(_Strict):
    type: Literal["save"]
    replace: bool = False


class Go(_Strict):
    type: Literal["go"]
    suggestion: Annotated[int, Field(ge=0)]


class Plain(_Strict):
    type: Literal["seen", "rest", "undo", "redo", "variations", "copies", "dismiss"]


Request = Change | Watch | Save | Go | Plain

_ADAPTER: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="type")])


def read_request(text: str | bytes) -> Request:
    try:
        return _ADAPTER.validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise InputError(f"A page cannot ask for {quoted(place)}: {fault['msg'][:200]}.") from None
