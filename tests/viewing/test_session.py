from pathlib import Path

import pytest
import yaml
from helpers import scene_file
from viewfinder_client import connected

from vkbrot import Scene
from vkbrot.viewing.scene_files import SceneFiles


def at(re, span=2):
    return {"center": [re, 0.25], "span": span, "rotate": 30}


def test_a_gesture_is_undone_as_one_step_and_a_reload_loses_nothing(serve):
    with connected(address := serve()) as client:
        start = client.state["view"]
        for re in 0.1, 0.2, 0.3:
            client.change(view=at(re), gesture="drag")
        client.change(look="gold")
    with connected(address) as client:
        assert (client.state["view"], client.state["look"]) == (at(0.3), "gold")
        client.ask("undo")
        assert (client.state["view"], client.state["look"]) == (at(0.3), "plain")
        client.ask("undo")
        assert client.state["view"] == start and not client.state["can_undo"]
        client.ask("redo")
        assert client.state["view"] == at(0.3) and client.state["can_redo"]
        client.change(view=at(0.5))
        assert not client.state["can_redo"]


def test_a_faulty_formula_is_answered_with_its_column(visit):
    answer = (client := visit()).change(formula="z^2 + c + )")
    assert answer["column"] == 11 and "')'" in answer["error"]
    assert client.state["formula"] == "z^2 + c"


def test_the_pads_keep_their_order(visit):
    client = visit(formula="phoenix")
    client.change(formula="z^2 + c + a*previous + b*z", parameters={"a": [0.1, 0]})
    assert list(client.state["parameters"]) == ["a", "b"]


def test_each_save_of_another_scene_makes_a_new_short_file(visit):
    Path("out").mkdir()
    Path("out/a-1.yaml").write_text("mine")
    client = visit(seed=5, sampler="uniform")
    for re in 0.1, 0.1, 0.2:
        client.change(view=at(re))
        client.ask("save")
    assert sorted(x.name for x in Path("out").glob("*.yaml")) == [f"a-{n}.yaml" for n in (1, 2, 3)]
    assert Path("out/a-1.yaml").read_text() == "mine" and client.state["is_saved"]
    assert Scene.load("out/a-2.yaml").view.center == (0.1, 0.25)
    tree = yaml.safe_load(Path("out/a-3.yaml").read_text())
    assert set(tree) == {"size", "view", "samples", "seed", "layers"}
    assert tree["samples"].endswith("/px")


def test_a_file_is_replaced_unasked_only_if_it_holds_the_last_save(visit):
    client = visit(output=(path := Path("a.yaml")))
    path.write_text(mine := path.read_text() + "\noutput: poster.tif  # Mine.\n")
    client.change(view=at(0.1))
    assert client.ask("save")["would_replace"] == "a.yaml" and path.read_text() == mine
    client.ask("save", replace=True)
    client.change(view=at(0.2))
    assert "would_replace" not in client.ask("save")
    saved = Scene.load(path)
    assert saved.view.center == (0.2, 0.25) and saved.outputs[0].path == Path("poster.tif")
    path.write_text(path.read_text() + "# A note.\n")
    assert "would_replace" in client.ask("save")


def test_a_save_that_fails_says_why_and_keeps_the_scene(visit):
    Path("out").write_text("a file")
    (client := visit()).change(view=at(0.1))
    assert "out" in client.ask("save")["error"]
    assert client.state["view"] == at(0.1) and not client.state["is_saved"]


@pytest.mark.parametrize("name", ["a.yaml", "out/a-1.yaml"])
def test_the_page_follows_an_edited_key_and_keeps_its_other_changes(visit, name):
    (client := visit()).ask("save")
    client.change(view=at(0.1))
    text = Path(name).read_text()
    Path(name).write_text("size: [oh")
    assert name in client.last("file", lambda x: x["message"])["message"]
    Path(name).write_text(text.replace("101x63", "A4") + "bleed: 3mm")
    state = client.last("state", lambda x: x["bleed"])
    assert (state["paper"], state["view"]) == ("210 \u00d7 297 mm", at(0.1))
    assert client.last("file")["message"] is None


def test_a_file_that_is_emptied_or_moved_away_changes_nothing():
    files = SceneFiles(opened := Scene.load(scene_file()), {}, None)
    for spoil in lambda path: path.write_text(""), Path.unlink:
        spoil(Path("a.yaml"))
        assert files.have_changed() and files.followed(opened) is opened


def test_the_copies_in_a_view_are_offered_and_a_click_goes_to_one(visit):
    client = visit(view={"center": -1.76, "span": 0.1}, tone={"look": "gold"})
    client.watch(40, 30)
    client.ask("copies")
    assert client.next("suggestion")["caption"] == "period 3"
    client.ask("go", suggestion=0)
    assert client.state["view"]["center"] == pytest.approx([-1.7625, 0], abs=0.002)
    assert client.state["look"] == "gold" and client.state["steps"] == [30, 3000]
    client.change(formula="tricorn")
    client.ask("copies")
    assert "z^2 + c" in client.last("offer", lambda x: x.get("message"))["message"]
