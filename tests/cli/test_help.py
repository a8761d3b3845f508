"""What a newcomer sees first."""

import re
from pathlib import Path

import pytest
import typer
import yaml
from developing import clouds
from helpers import cli, film_of

import vkbrot
from vkbrot.cli.main import app

COMMANDS = typer.main.get_command(app).commands


def words_of(text):
    return " ".join(text.split())


def test_every_command_is_listed_with_its_whole_summary():
    text = words_of(cli("--help").stdout)
    assert all(f"{name} {words_of(command.help)}" in text for name, command in COMMANDS.items())
    assert text.index("Commands: render") < text.index(" develop ") < text.index("For batches:")


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_and_argument_is_explained(name):
    text = words_of(cli(name, "--help").stdout).replace("- ", "-")
    assert all(x.help and x.help in text for x in COMMANDS[name].params)
    assert all(x.metavar for x in COMMANDS[name].params if x.param_type_name == "argument")


def test_the_everyday_options_of_render_come_first():
    first = cli("render", "--help").stdout.split("Options:")[1].split("\n\n")[0]
    options = re.findall(r"^  (?:-\w, )?--([\w-]+)", first, re.MULTILINE)
    assert options == ["output", "size", "samples", "look", "set", "preview", "grid"]


def test_develop_takes_the_key_that_its_help_suggests():
    (change,) = re.findall(r"such as (\S+=\S+)\.", words_of(cli("develop", "--help").stdout))
    cli("develop", film_of(clouds(8, 8)).path, "-o", "a.png", "--set", change)


def test_info_opens_with_the_scene_and_ends_with_the_levels():
    path = film_of(clouds(30, 20), tone={"look": "ember"}).path
    facts = yaml.safe_load(cli("info", path).stdout)
    assert next(iter(facts)) == "scene" and list(facts)[-1] == "levels"
    assert facts == {key: x for key, x in vkbrot.info(path).items() if x is not None}


def test_develop_of_a_picture_takes_its_own_film_and_starts_from_its_tone():
    film_of(clouds(30, 20), "b.film").develop("warm.jpg", "want.png", looks="ember")
    film_of(clouds(30, 20, seed=1), "a.film")
    cli("develop", "warm.jpg", "-o", "found.png")
    assert Path("found.png").read_bytes() == Path("want.png").read_bytes()


def test_a_film_of_another_scene_is_not_taken_for_a_pictures():
    film_of(clouds(30, 20)).develop("a.png")
    Path("made.film").rename("away")
    assert "no film beside it" in cli("develop", "a.png", "-o", "b.png", status=2).stderr
    film_of(clouds(30, 20, seed=1), "a.film", seed=5)
    assert "no film beside it" in cli("develop", "a.png", "-o", "b.png", status=2).stderr
