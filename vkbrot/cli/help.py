"""The layout of `--help`: commands and options in groups, with the everyday ones first."""

from collections.abc import Iterable, Mapping
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup

# Anything that is not listed in a group goes in the first group.
_COMMANDS = {
    "Commands": "",
    "For batches": "check verify merge",
    "For devices": "devices tune bench",
    "For editors": "schema",
}
_OPTIONS = {
    "Options": "",
    "Batches": "--keep-going --drop-films --force",
    "Devices": "--device --tuning --tune --memory --checkpoint",
    "Sharing the work": "--cluster --shard --frames",
    "The search": "--trials --start --sampler --fresh --study --storage",
    "Messages": "--quiet --json --progress --help -h",
}

Row = tuple[str, str]


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        rows = ((name, (name, command.help or "")) for name, command in self.commands.items())
        _write(formatter, _COMMANDS, rows)


class Command(TyperCommand):
    """A command whose arguments appear as bare metavars. Typer would add braces and types."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(name for name, _ in self._arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        options = (x for x in self.get_params(ctx) if x.param_type_name == "option")
        rows = ((x.opts[0], row) for x in options if (row := x.get_help_record(ctx)))
        _write(formatter, {"Arguments": ""}, (("", row) for row in self._arguments))
        _write(formatter, _OPTIONS, rows)

    @property
    def _arguments(self) -> list[Row]:
        arguments = (x for x in self.params if isinstance(x, TyperArgument))
        return [(x.metavar or "", x.help or "") for x in arguments]


def _write(formatter: Any, groups: Mapping[str, str], rows: Iterable[tuple[str, Row]]) -> None:
    titles = {name: title for title, names in groups.items() for name in names.split()}
    places = {name: place for place, name in enumerate(titles)}
    grouped: dict[str, list[Row]] = {title: [] for title in groups}
    for name, row in sorted(rows, key=lambda pair: places.get(pair[0], 0)):
        grouped[titles.get(name, next(iter(groups)))].append(row)
    for title in filter(grouped.get, groups):
        with formatter.section(title):
            formatter.write_dl(grouped[title], col_max=24)
