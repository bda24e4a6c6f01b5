import numpy as np
import pytest

from cityseg_cli.datasets.examples import Example, read_examples
from cityseg_cli.errors import CitysegError
from cityseg_cli.review.history import History


def check(examples):
    if any(each.label == "bad" for each in examples):
        raise CitysegError("bad")


@pytest.mark.parametrize("seed", range(3))
def test_the_file_follows_any_series_of_steps(seed, tmp_path):
    history, random, line, at = History(tmp_path / "a.csv"), np.random.default_rng(seed), [()], 0
    for number, step in enumerate(["add", *random.choice(["add", "undo", "redo", "bad"], 40)]):
        if step == "add":
            line[at + 1 :], at = [(*line[at], Example("road", number, 0.1))], at + 1
            history.change(line[at], check)
        elif step == "bad":
            with pytest.raises(CitysegError):
                history.change((Example("bad", 0, 0),), check)
        else:
            getattr(history, step)(check)
            at = np.clip(at + (1 if step == "redo" else -1), 0, len(line) - 1)
        assert History(history.path).examples == history.examples == line[at]


def test_what_a_spreadsheet_saves_meanwhile_is_kept(tmp_path):
    history = History(tmp_path / "a.csv")
    history.change((Example("road", 1, 2),), check)
    history.path.write_text("x;y;label\n1;2;road\n3,5;4;tree\n")
    history.refresh(check)
    history.change((*history.examples, Example("car", 5, 6)), check)
    assert read_examples(history.path) == [Example("road", 1, 2), Example("tree", 3.5, 4), Example("car", 5, 6)]


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.csv", "x,y,label,note\n1,2,road,new"), ("a.csv", "x,y,label\n# the yard\n1,2,road"), ("a.geojson", "{}")],
)
def test_a_file_that_saving_would_harm_is_refused(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(CitysegError, match=name):
        History(tmp_path / name)
