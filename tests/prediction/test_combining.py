import csv
import json

import cv2
import numpy as np
import pytest

import raybody
from raybody.prediction.answers import Answer
from raybody.prediction.combining import combined
from raybody.prediction.problems import Problem, Refused
from raybody.runtime.tables import encode_table
from tests.prediction.captures import widened
from tests.support import run_command


def an_answer(waist, doubt=0.0):
    return Answer(np.zeros(2), np.array([100, waist, 100.0]), doubt, False, [], [])


def codes(outcome):
    return [(problem.code, problem.pair) for problem in outcome.problems]


def test_pairs_that_agree_are_averaged_and_a_doubtful_one_counts_less():
    mean = combined([an_answer(80), an_answer(82), an_answer(84)])
    assert (mean.centimetres[1], mean.pairs, mean.problems) == (pytest.approx(82), pytest.approx(3), [])
    assert 80 < combined([an_answer(80), an_answer(86, doubt=0.1)]).centimetres[1] < 81


def test_a_stray_pair_is_outvoted_and_named_in_any_order():
    chance = np.random.default_rng(0)
    for _ in range(50):
        waists = chance.choice(np.linspace(78, 82, 41), chance.integers(2, 9), replace=False)
        place, stray = chance.integers(len(waists) + 1), 80 + chance.choice([-1, 1]) * chance.uniform(13, 40)
        outcome = combined(list(map(an_answer, np.insert(waists, place, stray))))
        assert outcome.centimetres[1] == pytest.approx(waists.mean())
        assert codes(outcome) == [("pairs_disagree", place + 1)]


def test_two_that_disagree_are_both_within_the_doubt_or_are_refused():
    outcome = combined([an_answer(80), an_answer(92)])
    assert codes(outcome) == [("pairs_disagree", None)] and outcome.doubt * 86 == pytest.approx(6)
    assert combined([an_answer(80), an_answer(92), an_answer(92)]).centimetres[1] == pytest.approx(86)
    assert isinstance(combined([an_answer(70), an_answer(110)]), Refused)


def test_a_refused_pair_is_left_out_and_named():
    refused = Refused.because_of([Problem.of("object", "side")])
    outcome = combined([an_answer(80), refused, Refused("The row has no height.")])
    assert (outcome.centimetres[1], codes(outcome)) == (80, [("object", 2)])
    assert outcome.warnings == ["Pair 3: The row has no height."]
    assert str(combined([refused, refused])).startswith("Pair 1: Put down any bag")


def widths(body):
    return np.array([own["high_cm"] - own["low_cm"] for own in body.intervals.values()])


def test_more_pairs_narrow_the_interval_a_little_and_the_same_pair_again_does_not(phone, retakes):
    pairs, height = retakes
    one, repeated, several = (
        raybody.predict(phone, *(mask for pair in own for mask in pair), height=height)
        for own in (pairs[:1], pairs[:1] * 3, pairs)
    )
    assert repeated.to_json() == one.to_json()
    assert 0.55 < np.median(widths(several) / widths(one)) < 1
    rescued = raybody.predict(phone, pairs[0][0], pairs[0][0], *pairs[0], height=height)
    assert np.array_equal(rescued.contours, one.contours) and rescued.measurements == one.measurements
    with pytest.raises(raybody.InputError, match="3 images"):
        raybody.predict(phone, *pairs[0], pairs[1][0], height=height)


@pytest.fixture(scope="module")
def table(retakes, tmp_path_factory):
    """The rows of `b` are parted by those of `a`. The one row of `c` is stretched."""
    folder, (pairs, height), rows = tmp_path_factory.mktemp("retakes"), retakes, []
    for number, (subject, pair) in enumerate(zip("baacbb", pairs, strict=True)):
        for view, mask in zip("fs", pair, strict=True):
            cv2.imwrite(folder / f"{number}{view}.png", widened(mask, 1.5 if subject == "c" else 1))
        rows.append([subject, f"{number}f.png", f"{number}s.png", height, 85])
    (folder / "t.csv").write_bytes(encode_table(["subject", "front", "side", "height_cm", "waist_cm"], rows))
    return folder / "t.csv"


def test_a_table_gives_one_row_for_each_subject_as_the_command_does(phone, phone_model, table, retakes, tmp_path):
    summary = raybody.predict_people(phone, table, out=tmp_path / "r.csv", per_subject=True)
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
    assert [(row["subject"], row["status"] == "ok") for row in rows] == [("b", True), ("a", True), ("c", False)]
    assert "stretched" in rows[2]["problems"].split()
    assert (summary["rows"], summary["refused"], summary["problems"]["stretched"]) == (3, 1, 1)
    files = [table.with_name(f"{number}{view}.png") for number in (0, 4, 3, 5) for view in "fs"]
    answer = json.loads(run_command("predict", phone_model, *files, "--height", retakes[1], "--json").stdout)
    assert {problem["pair"] for problem in answer["problems"] if problem["code"] == "stretched"} == {3}
    waist = answer["measurements"]["waist"]
    assert [waist["cm"], waist["high_cm"]] == pytest.approx(
        [float(rows[0][f"waist{end}_cm"]) for end in ("", "_high")], abs=0.02
    )


def test_evaluate_scores_groups_of_pairs(phone, table, retakes):
    one, three = (raybody.evaluate(phone, people=table, pairs=pairs) for pairs in (1, 3))
    assert [(own["samples"], own["people"], own["refused"]) for own in (one, three)] == [(5, 2, 1), (1, 1, 1)]
    body = raybody.predict(phone, *(mask for row in (0, 4, 5) for mask in retakes[0][row]), height=retakes[1])
    assert three["measurements"]["waist"]["bias_cm"] == pytest.approx(body.measurements["waist"] - 85, abs=0.02)
    with pytest.raises(raybody.InputError, match="No subject has 4"):
        raybody.evaluate(phone, people=table, pairs=4)
