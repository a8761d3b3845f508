"""A scene's formula."""

from dataclasses import dataclass

NAMES = ("mandelbrot", "burning-ship", "tricorn")


@dataclass(frozen=True)
class Formula:
    """The step z -> reflected(z)^power + c. A shortcut is off unless it is proved."""

    name: str
    power: int
    is_mirrored: bool = False  # The orbit of c's conjugate is the conjugate of c's orbit.
    has_bulbs: bool = False  # No c in the main cardioid or the period-2 bulb escapes.
    is_holomorphic: bool = False  # The step has a complex derivative.

    @classmethod
    def named(cls, name: str, power: int, start: tuple[float, float]) -> "Formula":
        return cls(
            name,
            power,
            is_mirrored=name != "burning-ship" and start[1] == 0,
            has_bulbs=(name, power, start) == ("mandelbrot", 2, (0, 0)),
            is_holomorphic=name == "mandelbrot",
        )
