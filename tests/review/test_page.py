"""The page in a real browser, on the yard of the tests of teaching."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pytest

from cityseg_cli import EncodedCloud, open_review, teach
from cityseg_cli.clouds.opening import open_cloud
from cityseg_cli.datasets.examples import Example, read_examples, write_examples
from cityseg_cli.export.palette import label_colours
from cityseg_cli.inference.recognition.candidates import Candidate
from cityseg_cli.review.server import ReviewServer
from tests.review.test_server import bearer, fetch
from tests.training.test_teaching import OPTIONS, POINTS, SHEDS, SOUTH, WEST, box, shed, within

MARKUP = "<img src:x>{{7*7}}&amp"
ENTER = "\ue007"


class User:
    def __init__(self, browser, server):
        self.browser = browser
        browser.open(server.url)

    def settle(self):
        self.browser.until(lambda _: "busy" not in self.browser.find("body").get_attribute("class"))

    def press(self, keys):
        self.browser.driver.switch_to.active_element.send_keys(keys)
        self.settle()

    def click(self, x, y, button="click"):
        """At metres from the yard's corner. The whole of it fits the map's width."""
        scale = (self.browser.find("#map").size["width"] - 24) / 44
        getattr(self.browser.mouse("#map", round((x - 22) * scale), round((17 - y) * scale)), button)().perform()
        self.settle()

    def texts(self, selector):
        return [each.text for each in self.browser.driver.find_elements("css selector", selector)]


@pytest.fixture
def tile(write_las, tmp_path):
    (tmp_path / "tiles").mkdir()
    colours = dict(zip(("red", "green", "blue"), POINTS.colour.T, strict=True))
    return write_las(tmp_path / "tiles" / "my yard.las", POINTS.xyz, **colours)


def test_a_survey_is_corrected_and_the_result_written(browser, cityseg, tile):
    clicks, labelled = tile.with_name("my yard.cityseg.examples.csv"), tile.with_name("my yard.cityseg.las")
    water = label_colours(["water"])[1]
    with open_review(tile, options=OPTIONS.with_labels("roof=6,water=9,ground")) as server:
        user = User(browser, server)
        browser.driver.execute_script("document.querySelector('[name=opacity]').value = 1")
        user.press("3o")
        dry = len(browser.where("#map", water)[0])
        for corner in ((14, 2), (26, 2), (26, 12), (14, 12)):
            user.click(*corner)
        user.press(ENTER)
        [pond] = read_examples(clicks)
        assert pond.label == "water"
        assert (pond.shape ^ box(14, 2, 26, 12)).area < 10
        wet = len(browser.where("#map", water)[0])
        assert wet - dry > 100 * 15**2
        assert "→ water" in browser.find("#message").text
        for keys, pixels in (("b", dry), ("b", wet), ("c", 0), ("c", wet), ("z", dry), ("Z", wet)):
            user.press(keys)
            assert len(browser.where("#map", water)[0]) == pytest.approx(pixels, abs=2000), keys

        user.press(f"olroof/{MARKUP}{ENTER}")
        user.click(34, 8)
        user.click(2, 17)
        user.click(2, 17, "context_click")
        assert user.texts("#examples bdi") == [f"roof/{MARKUP}", "water"]
        assert not user.texts("img")
        example = read_examples(clicks)[1]
        assert (example.x - WEST, example.y - SOUTH) == pytest.approx((34, 8), abs=0.4)

        user.press("n")
        assert browser.find("#asked").text.startswith("Is this ")
        user.press("y")
        assert len(read_examples(clicks)) == 3
        user.press("z")
        user.press(f"lraod,tree{ENTER}")
        assert "Give one class" in browser.find("#message.error").text

    cityseg("segment", tile)
    with open_review(tile, options=OPTIONS.with_labels("roof=6,water=9,ground")) as server:
        user = User(browser, server)
        assert user.texts("#examples bdi") == [f"roof/{MARKUP}", "water"]
        user.press("s")
        browser.until(lambda _: str(labelled) in browser.find("#replacing pre").text)
        assert MARKUP not in open_cloud(labelled).legend()
        browser.click("#replacing .main")
        command = browser.until(lambda _: browser.find("#command").text)

    las = laspy.read(labelled)
    assert open_cloud(labelled).legend() == ("roof", "water", "ground", MARKUP)
    assert (np.asarray(las.classification)[within(box(15, 3, 25, 11))] == 9).all()
    assert (las.cityseg_label[within(shed("blue"))] == 4).mean() > 0.8
    cityseg(*shlex.split(command)[1:])
    assert np.array_equal(laspy.read(tile.parent / "labelled" / tile.name).cityseg_label, las.cityseg_label)


def test_candidates_that_are_accepted_or_rejected_become_examples(browser, tile, monkeypatch):
    def candidates(_, words, count):
        assert words == "blue sheet"
        cells = np.mgrid[0.2:8:0.4, 0.2:8:0.4, 0:1].reshape(3, -1).T + np.array([WEST, SOUTH, 55])
        return [Candidate(0.5, 64, np.add(cells, (*SHEDS[name], 0))) for name in ("red", "blue", "other red")]

    monkeypatch.setattr(EncodedCloud, "candidates", candidates)
    with open_review(tile, tile.with_name("a.csv"), options=OPTIONS) as server:
        user = User(browser, server)
        user.press(f"lroof/blue sheet{ENTER}")
        user.press("f")
        browser.until(lambda _: len(user.texts("#cards li")) == 3)
        user.press("x")
        assert user.texts("#examples .problem") == ["waits for a yes"]
        user.press("y")
        assert not user.texts("#examples .problem")
        assert 55 < float(browser.find("#labels [aria-pressed=true] small").text.split()[0]) < 150
        user.press("\ue00cf")  # Escape first
        browser.until(lambda _: len(user.texts("#cards li")) == 1)
    rejected, accepted = read_examples(tile.with_name("a.csv"))
    assert (rejected.label, accepted.label) == ("not roof/blue sheet", "roof/blue sheet")
    assert (accepted.shape ^ box(30, 4, 38, 12)).area < 0.1


def test_an_example_that_the_first_model_holds_too_can_be_removed(tile, tmp_path):
    write_examples(clicks := tmp_path / "a.csv", [Example.of("water", box(14, 2, 26, 12))])
    teach(tile, clicks, model := tmp_path / "a.safetensors", OPTIONS)
    with open_review(tile, clicks, options=replace(OPTIONS, model=model)) as server:

        def act(name, **request):
            answer = fetch(server.url, name, json.dumps(request), **bearer(server.url))[1]
            state = json.loads(answer.splitlines()[-1])["result"]
            return state["examples"], next(each["area"] for each in state["classes"] if each["name"] == "water")

        [example], wet = act("/redo")
        assert act("/remove", key=example["key"])[1] < wet - 100


def test_the_command_serves_a_cloud_without_colour_until_it_is_stopped(cityseg, write_las, monkeypatch):
    pages = []

    def look_and_stop(server):
        pages.append(fetch(server.url)[1])
        pages.append(fetch(server.url, "/candidates", '{"label": "road"}', **bearer(server.url))[1])
        raise KeyboardInterrupt

    monkeypatch.setattr(ReviewServer, "wait", look_and_stop)
    write_las(Path("plain.las"), POINTS.xyz)
    assert "Open http://127.0.0.1:" in cityseg("review", "plain.las", "--no-browser", "--no-picture").out
    assert "<h1>plain.las</h1>" in pages[0]
    assert "this cloud has none. Click" in pages[1]
    Path("plain.taught.safetensors").write_text("mine")
    assert "leaves it alone" in cityseg("review", "plain.las", "--overwrite", ok=False).err
