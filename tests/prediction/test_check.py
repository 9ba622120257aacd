import json

import cv2
import numpy as np
import pytest
from PIL import Image

import raybody
from raybody.capture.phone.pose import FORWARD, SIDEWAYS, TWIST
from raybody.meshes.drawing import OUTLINE, TAPES
from raybody.models.summary import Familiar
from raybody.prediction import check
from raybody.prediction.overlay import fitted_outlines
from raybody.prediction.problems import KINDS
from raybody.prediction.screening import FINDINGS, familiar_from, problems_in, screened
from tests.prediction.captures import in_a_coat, on_a_wet_floor, rows_of, widened, with_a_rucksack
from tests.support import DOCS, run_command


def problems(model, pair, **stated):
    try:
        found = raybody.predict(model, *pair, **stated).problems
    except raybody.Refused as refusal:
        found = refusal.problems
    return {(problem.code, problem.view) for problem in found}


def share_with(expected, model, pairs, subjects):
    found = (problems(model, pair, height=cm) for pair, cm in zip(pairs, subjects.centimetres, strict=True))
    return np.mean([expected in own if expected else not own for own in found])


def width(body):
    return (body.intervals["waist"]["high_cm"] - body.intervals["waist"]["low_cm"]) / body.measurements["waist"]


def test_good_captures_have_no_problem(phone, subjects):
    assert share_with(None, phone, subjects.photographed(), subjects) > 0.9


EDITS = [
    (("loose_clothes", "front"), lambda front, side: (in_a_coat(front), in_a_coat(side))),
    (("object", "side"), lambda front, side: (front, with_a_rucksack(side))),
    (("stretched", "front"), lambda front, side: (widened(front, 1.4), widened(side, 1.4))),
    (("stretched", "side"), lambda front, side: (widened(front, 0.7), widened(side, 0.7))),
    (("cut_off", "side"), lambda front, side: (front, np.pad(side[rows_of(side, 0.12, 1)], 9))),
    (("cut_off", "front"), lambda front, side: (np.pad(front[rows_of(front, 0, 0.75)], 9), side)),
    (("reflection", "front"), lambda front, side: (on_a_wet_floor(front), side)),
]


@pytest.mark.parametrize(("expected", "edit"), EDITS, ids=["-".join(expected) for expected, _ in EDITS])
def test_a_spoiled_capture_is_named_with_its_view(phone, subjects, expected, edit):
    assert share_with(expected, phone, [edit(*pair) for pair in subjects.photographed()], subjects) > 0.85


POSES = {
    ("arms", "front"): [("front", "left_shoulder", SIDEWAYS, 90), ("front", "right_shoulder", SIDEWAYS, -90)],
    ("arms", "side"): [("side", f"{side}_shoulder", FORWARD, -75) for side in ("left", "right")],
    ("turned", "front"): [("front", "pelvis", TWIST, 45)],
}


@pytest.mark.parametrize("expected", POSES, ids="-".join)
def test_a_wrong_pose_is_named(phone, subjects, expected):
    assert share_with(expected, phone, subjects.photographed(turns=POSES[expected]), subjects) > 0.85


def test_arms_against_the_body_are_a_mild_problem(phone, subjects):
    row, turns = subjects.bulk.argsort()[16], [("front", f"{side}_shoulder", SIDEWAYS, 0) for side in ("left", "right")]
    front, side = subjects.photographed(turns=turns)[row]
    front = cv2.morphologyEx(front, cv2.MORPH_CLOSE, np.ones((1, 15), np.uint8))
    found = raybody.predict(phone, front, side, height=subjects.centimetres[row]).problems
    assert ("arms", "front") in {(problem.code, problem.view) for problem in found}


def test_two_unlike_people_make_no_pair(phone, subjects):
    pairs, order = subjects.photographed(), subjects.bulk.argsort()
    for thin, heavy in zip(order[:3], order[::-1], strict=False):
        assert ("different_people", None) in problems(phone, (pairs[thin][0], pairs[heavy][1]), height=170)


def test_a_fault_that_nobody_listed_is_not_passed(phone, retakes):
    (front, side), height = retakes[0][0], retakes[1]
    rows = np.arange(len(front))
    wavy = np.stack([np.roll(row, int(25 * np.sin(y / 14))) for y, row in zip(rows, np.pad(front, 30), strict=False)])
    contours = raybody.contours(front, side)
    contours[0] += 0.05 * np.sin(40 * contours[1])
    assert check.doubts_of((8192 * contours[None]).astype(np.int16))[0, -1] > 0.05
    assert problems(phone, (wavy, side), height=height)


def test_the_stated_weight_is_held_against_the_body_seen(phone, subjects):
    row = subjects.bulk.argsort()[16]
    pair, stated = subjects.photographed()[row], {"height": subjects.centimetres[row]}
    assert not problems(phone, pair, weight=subjects.weights[row], **stated)
    for factor in 2.2, 1 / 2.2:
        with pytest.raises(raybody.Refused, match="weight does not fit"):
            raybody.predict(phone, *pair, weight=factor * subjects.weights[row], **stated)


def test_a_child_is_refused_and_a_mild_problem_widens_the_interval(phone, retakes):
    pair = retakes[0][0]
    with pytest.raises(raybody.InputError, match="child") as refusal:
        raybody.predict(phone, *pair, height=120)
    assert [problem.to_json()["code"] for problem in refusal.value.problems] == ["child"]
    least = phone.summary.familiar.heights_cm[0]
    short, usual = (raybody.predict(phone, *pair, height=height) for height in (least - 4, least + 1))
    assert [problem.code for problem in short.problems] == ["child"] and width(short) > 1.1 * width(usual)
    assert problems(phone, pair, height=240) == {("too_tall", None)}


def test_what_a_model_was_trained_on_is_no_problem_for_it():
    doubts, heights = np.zeros((100, len(check.FINDINGS))), np.linspace(1.1, 1.8, 100)
    doubts[:, FINDINGS.index(("arms", "front"))] = np.linspace(0.15, 0.2, 100)
    doubts[:10, FINDINGS.index(("loose_clothes", "side"))] = 0.2
    familiar = familiar_from(doubts, heights)
    codes = [[problem.code for problem in problems_in(row)] for row in screened(familiar, doubts, heights)]
    assert codes == [["loose_clothes"]] * 10 + [[]] * 90
    assert {p.code for p in problems_in(screened(Familiar(), doubts, heights)[10])} == {"arms", "child"}


def test_the_worst_rows_of_a_table_do_not_become_its_habit():
    doubts, heights = np.zeros((60, len(check.FINDINGS))), np.full(60, 1.7)
    doubts[:24, 0], doubts[:6, 0], heights[0] = 0.08, 0.5, 1.05
    assert familiar_from(doubts, heights) == Familiar(doubts={"loose_clothes": 0.16})
    assert familiar_from(doubts[:6], heights[:6]) == Familiar()


def test_the_command_prints_the_problems_and_marks_them_on_a_refused_capture(phone_model, retakes, tmp_path):
    files = [tmp_path / "front.png", tmp_path / "side.png"]
    for file, mask in zip(files, retakes[0][0], strict=True):
        cv2.imwrite(file, widened(mask, 1.5))
    done = run_command("predict", phone_model, *files, "--height", 170, "--picture", tmp_path / "p.png", "--json")
    first, *_ = json.loads(done.stdout)["problems"]
    assert (done.returncode, list(first), first["code"]) == (2, ["code", "view", "message"], "stretched")
    assert first["message"] in done.stderr
    colours = {colour for _, colour in Image.open(tmp_path / "p.png").getcolors(2**20)}
    assert TAPES[0] in colours and OUTLINE not in colours


def test_the_picture_lays_the_fitted_outline_over_the_silhouette(phone, retakes, tmp_path):
    body = raybody.predict(phone, *retakes[0][0], height=retakes[1], picture=tmp_path / "p.png")
    assert OUTLINE in {colour for _, colour in Image.open(tmp_path / "p.png").getcolors(2**20)}
    views = body.contours.reshape(2, 2, -1)
    for seen, outline in zip(views, fitted_outlines(phone.template, body.vertices, views), strict=True):
        assert np.median(np.linalg.norm(seen[:, :, None] - outline[:, None], axis=0).min(axis=0)) < 0.008


def test_every_code_is_in_the_manual():
    manual = (DOCS / "captures.md").read_text()
    assert [code for code in KINDS if f"| `{code}` |" not in manual] == []
