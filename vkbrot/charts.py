"""Charts for the pages, as PNG files, drawn by Matplotlib."""

import io
from collections.abc import Callable, Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

_WIDTH = 9.0  # In inches.
_COLUMNS = 4


def bars(
    values: Mapping[str, float],
    title: str,
    *,
    labelled: Callable[[float], str],
    logarithmic: bool = False,
) -> bytes:
    figure = Figure((_WIDTH, 0.7 + 0.28 * len(values)), layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh(list(values), list(values.values()), log=logarithmic)
    axes.bar_label(drawn, [labelled(value) for value in values.values()], padding=3)
    axes.invert_yaxis()
    axes.set_xlabel(title)
    axes.xaxis.set_major_formatter(lambda value, _: labelled(value))
    axes.margins(x=0.1, y=0.02)
    return _png(figure)


def progress(
    trials: Sequence[int], rates: Sequence[float], best: Sequence[float], default: float | None
) -> bytes:
    figure = Figure((_WIDTH, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.scatter(trials, rates, s=14, alpha=0.6, label="Trial")
    axes.step(trials, best, "C1", where="post", label="Best so far")
    if default:
        axes.axhline(default, color="grey", linestyle="--", label="The default, in the race")
    axes.set(xlabel="Trial", ylabel="Samples/s")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(EngFormatter())
    axes.legend(loc="lower right")
    return _png(figure)


def by_choice(
    knobs: Mapping[str, tuple[Sequence[int], Sequence[int]]], rates: Sequence[float]
) -> bytes:
    """Plots each trial's rate against each knob.

    `knobs` holds each knob's choices, and its value in each trial.
    """
    rows = -(-len(knobs) // _COLUMNS)
    figure = Figure((_WIDTH, 1.7 * rows))
    grid = figure.subplots(rows, _COLUMNS, sharey=True, squeeze=False).ravel()
    figure.subplots_adjust(0.08, 0.2 / rows, 0.99, 1 - 0.17 / rows, wspace=0.06, hspace=0.55)
    for axes, (name, (choices, values)) in zip(grid, knobs.items(), strict=False):
        axes.scatter([choices.index(value) for value in values], rates, s=8, alpha=0.4)
        axes.set_xticks(range(len(choices)), map(str, choices), fontsize=7)
        axes.set_title(name, fontsize=9)
        axes.margins(x=0.12)
        axes.yaxis.set_major_formatter(EngFormatter())
    for axes in grid[len(knobs) :]:
        axes.remove()
    return _png(figure)


def _png(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="png", dpi=110, metadata={"Software": None})
    return file.getvalue()
