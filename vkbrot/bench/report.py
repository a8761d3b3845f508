"""The benchmark's rows as tables, and as a page with charts."""

from collections.abc import Sequence
from typing import Any

from vkbrot import charts, pages
from vkbrot.scene.units import show_count

Row = dict[str, Any]
Table = tuple[list[str], list[list[str]]]


def _of(rows: Sequence[Row], section: str) -> list[Row]:
    return [row for row in rows if row["section"] == section]


def _against_the_first(title: str, rows: Sequence[Row]) -> Table:
    rates = [row["samples_per_second"] for row in rows]
    return [f"{title}: {rows[0]['scene']}", "Samples/s", "Of the first"], [
        [row["name"], show_count(rate), f"{rate / rates[0]:.1%}"]
        for row, rate in zip(rows, rates, strict=True)
    ]


def tables(rows: Sequence[Row]) -> dict[str, Table]:
    scenes = [
        [
            row["name"],
            *(show_count(row[f"{unit}_per_second"]) for unit in ("samples", "steps", "points")),
            f"{row['noise_seconds']:.3g}",
            *(f"{row[f'share_of_{unit}_ceiling']:.0%}" for unit in ("step", "add")),
        ]
        for row in _of(rows, "scene")
    ]
    rates = ["Samples/s", "Steps/s", "Points/s"]
    jobs = [
        [
            row["name"],
            f"{row['seconds']:.1f}",
            f"{row['tracing_seconds']:.1f}",
            f"{row['share_of_time_tracing']:.0%}",
        ]
        for row in _of(rows, "job")
    ]
    return {
        "job": (["From command to files", "Seconds", "Tracing", "Of the time"], jobs),
        "ceiling": (
            ["Ceiling", "Per second"],
            [[row["name"], show_count(row["per_second"])] for row in _of(rows, "ceiling")],
        ),
        "scene": (["Scene", *rates, "Noise x s", "Of step ceiling", "Of add ceiling"], scenes),
        "width": _against_the_first("Width", _of(rows, "width")),
        "precision": _against_the_first("Precision", _of(rows, "precision")),
        "ladder": _against_the_first("Turned off in turn", _of(rows, "ladder")),
    }


def page(rows: Sequence[Row]) -> str:
    def chart(section: str, title: str, logarithmic: bool) -> pages.Html:
        rates = {row["name"]: row["samples_per_second"] for row in _of(rows, section)}
        drawn = charts.bars(rates, title, labelled=show_count, logarithmic=logarithmic)
        return pages.picture(drawn, title)

    shown = {section: pages.table(*table) for section, table in tables(rows).items()}
    return pages.page(
        f"Benchmark of {rows[0]['device']}",
        pages.heading("Whole jobs"),
        shown["job"],
        pages.heading("Scenes"),
        chart("scene", "Samples a second, a mirror image counted as one more", logarithmic=False),
        shown["scene"],
        pages.heading("This device's ceilings"),
        pages.paragraph("Points can pass the add ceiling, because some are summed before the add."),
        shown["ceiling"],
        pages.heading("What each optimization is worth"),
        pages.paragraph("Each row also lacks all that the rows above it lack."),
        chart("ladder", "Samples a second, on a logarithmic scale", logarithmic=True),
        shown["ladder"],
        pages.heading("Vector width"),
        shown["width"],
        pages.heading("Precision in deep zooms"),
        shown["precision"],
    )
