import json

import numpy as np
import pytest

from cityseg_cli.clouds.points import Labelling
from cityseg_cli.clouds.source import open_cloud
from cityseg_cli.evaluation.metrics import Tally, own_classes
from cityseg_cli.vocabulary.labels import resolve_labels
from cityseg_cli.vocabulary.schemes import Scheme


def test_scores_of_a_worked_example(taxonomy):
    tally = Tally(resolve_labels("ground,vegetation,building,car", taxonomy), taxonomy)
    codes, predicted = [2, 2, 2, 5, 6, 6, 9, 3, 3, 1], [1, 1, 2, 2, 3, 0, 1, 1, 3, 3]
    tally.add(np.array(codes), np.array(predicted), Scheme.read("asprs").labels(taxonomy))
    scores = tally.scores()
    assert [row.iou for row in scores.classes] == pytest.approx([200 / 4, 100 / 2, 100 / 3, None])
    assert scores.mean_iou == pytest.approx((50 + 50 + 100 / 3) / 3)
    assert scores.mean_accuracy == pytest.approx((200 / 3 + 100 + 50) / 3)
    assert scores.overall_accuracy == pytest.approx(400 / 7)
    assert (scores.points, scores.ambiguous_points, scores.unlabelled_points) == (7, 2, 1)
    assert scores.confusion[:2] == [[0, 1, 0, 0, 0], [0, 2, 1, 0, 0]]


@pytest.mark.parametrize(("codes", "ious"), [([2, 2, 2], [None, None]), ([2, 2, 11], [50, 50])])
def test_a_code_allows_a_finer_label_unless_the_truth_tells_them_apart(codes, ious, taxonomy):
    tally = Tally(resolve_labels("ground,road,building", taxonomy), taxonomy)
    tally.add(np.array([*codes, 6]), np.array([1, 2, 2, 3]), Scheme.read("asprs").labels(taxonomy))
    assert [row.iou for row in tally.scores().classes] == [*ious, 100]


def test_a_doubt_is_not_a_class(taxonomy):
    meanings = Scheme.read("asprs").labels(taxonomy)
    assert [label.words for label in own_classes([meanings[code] for code in (2, 3, 4, 5)])] == ["ground", "vegetation"]


@pytest.fixture
def labelled(write_las, tmp_path):
    def make(name, codes, labels, legend=("ground", "Buildings")):
        for folder in ("truth", "out"):
            (tmp_path / folder).mkdir(exist_ok=True)
        truth = write_las(tmp_path / "truth" / name, np.arange(len(codes))[:, None] * [1.0, 2, 0], classification=codes)
        answer = Labelling(legend, np.uint16(labels), np.ones(len(codes), np.float32), (None,) * (len(legend) + 1))
        open_cloud(truth).write(tmp_path / "out" / name, answer)

    return make


def test_files_are_pooled_not_averaged(cityseg, labelled, tmp_path):
    labelled("a.las", [2] * 9 + [6], [1] * 9 + [2])
    labelled("b.las", [2, 6], [2, 2])
    result = cityseg("eval", "out", "--truth", "truth", "--json", "scores.json")
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert [row["iou"] for row in scores["classes"]] == pytest.approx([90, 200 / 3])
    assert "OA 91.7  mAcc 95.0  mIoU 78.3" in result.out


def test_the_wrong_truth_is_refused(cityseg, labelled):
    labelled("a.las", [2, 2, 6], [1, 1, 2])
    labelled("b.las", [2, 6], [2, 2])
    assert "not the same points" in cityseg("eval", "out/a.las", "--truth", "truth/b.las", ok=False).err
    assert "no cityseg labels" in cityseg("eval", "truth/a.las", "--truth", "truth/a.las", ok=False).err
