"""From a simulated model to a firm's own tape, on people who are rendered with another seed and thicker masks."""

import csv
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

import raybody
from raybody.bodies.template import Template
from raybody.capture.phone import PhoneSettings
from raybody.capture.phone.capture import Phone
from raybody.runtime.artifact import Artifact
from raybody.runtime.cluster import Cluster
from raybody.runtime.tables import encode_table
from raybody.silhouette.kernel import KernelRenderer
from tests.support import (
    PHONE,
    command,
    killed_with_its_workers,
    people,
    run_command,
    saved_step,
    started,
    succeeds,
    wait_for,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("trains_here")]

COLUMNS = ["subject", "front", "side", "height_cm", "weight_kg", "chest_cm", "waist_cm", "belt_cm"]
QUICK = {"people.retakes": 30, "train.epochs": 2}


@pytest.fixture(scope="module")
def firm(space, tmp_path_factory):
    """Their chest is 6 cm over ours and their belt is their own. Some have no waist. `strangers.csv` is to test on."""
    folder, template = tmp_path_factory.mktemp("firm"), Template.read(Artifact.open(space))
    vertices = people(392)[0][200:].repeat(2, axis=0)
    vertices[..., 1] -= vertices[..., 1].min(axis=1, keepdims=True)
    heights, true = vertices[..., 1].max(axis=1), 100 * template.tapes.measure(vertices)
    renderer, random = KernelRenderer(template.shape.faces, 420, 480), np.random.default_rng(7)
    phone = Phone(PhoneSettings(cut=0, distance_m=(2, 3)), template, renderer)
    for batch in np.arange(len(vertices)).reshape(-1, 32):
        views = phone.masks(vertices[batch], heights[batch], phone.draw(heights[batch], random))
        for view, masks in zip("fs", views, strict=True):
            for row, mask in zip(batch, masks, strict=True):
                cv2.imwrite(folder / f"{row}{view}.png", cv2.dilate(mask, np.ones((2, 2))))
    rows = [
        [f"s{row // 2}", f"{row}f.png", f"{row}s.png", 100 * height, "",
         chest + 6, waist * (row % 6 > 1) or "", (waist + hip) / 2]
        for row, (height, (chest, waist, hip, *_)) in enumerate(zip(heights, true, strict=True))
    ]  # fmt: skip
    (folder / "known.csv").write_bytes(encode_table(COLUMNS, rows[:240]))
    (folder / "strangers.csv").write_bytes(encode_table(COLUMNS, rows[240:]))
    return folder


@pytest.fixture(scope="module")
def tuned(phone_model, firm, cluster):
    """On Ray Train itself, with two workers."""
    out, settings = firm / "tuned", QUICK | {"train.workers": 2}
    raybody.finetune(phone_model, people=firm / "known.csv", out=out, overrides=settings, address=cluster.address)
    return out


def test_it_learns_the_firms_definitions_with_honest_intervals(tuned, phone_model, firm):
    before, after = (raybody.evaluate(model, people=firm / "strangers.csv") for model in (phone_model, tuned))
    assert (after["refused"], after["samples"], after["people"], after["inputs"]) == (0, 144, 72, ["height"])
    assert list(after["measurements"]) == ["chest", "waist", "belt"] and after["vertex_mean_cm"] is None
    assert abs(after["measurements"]["chest"]["bias_cm"]) < 1.5 < -before["measurements"]["chest"]["bias_cm"]
    for name, errors in after["measurements"].items():
        assert errors["mae_cm"] < 0.5 * after["height_only"]["measurements"][name]["mae_cm"]
        assert errors["coverage"] > 0.8 and 0 < errors["spread_cm"] < 2 * errors["mae_cm"]
    summary = raybody.inspect(tuned)
    described = {
        name: (own["definition"][:11], own["interval"]["from"]) for name, own in summary["measurements"].items()
    }
    assert described["belt"] == described["chest"] == ("as labelled", "people") and described["hip"][1] == "simulation"


def test_the_verdict_foretells_the_errors_on_strangers(tuned, phone_model, firm):
    before, after = (raybody.evaluate(model, people=firm / "strangers.csv") for model in (phone_model, tuned))
    (verdict,) = raybody.inspect(tuned)["verdict"]
    chest, waist, belt = (verdict["labels"][name] for name in ("chest", "waist", "belt"))
    assert verdict["inputs"] == ["height"] and (chest["people"], waist["people"]) == (120, 80)
    assert (chest["starts_from"], waist["starts_from"], belt["before_cm"]) == ("chest", "waist", None)
    for key, found in {"before": before, "after": after, "no_image": after["height_only"]}.items():
        gap = abs(chest[f"{key}_cm"] - found["measurements"]["chest"]["mae_cm"])
        assert gap < 2 * chest[f"{key}_margin_cm"] < 0.5 * chest[f"{key}_cm"]
    assert chest["image_gain_cm"] > chest["image_gain_margin_cm"]
    assert 0.8 * chest["after_cm"] < chest["with_more_people_cm"] < chest["after_cm"]


def test_labels_that_are_noise_get_no_credit(phone_model, firm, cluster, tmp_path):
    """A network learns 20 people's noise by heart, so any leak from them into the verdict would show."""
    rows, noise = known_rows(firm)[:40], np.random.default_rng(0).normal(60, 4, 20).repeat(2)
    (firm / "noise.csv").write_bytes(
        encode_table([*COLUMNS[:4], "noise_cm"], [[*row[:4], cm] for row, cm in zip(rows, noise, strict=True)])
    )
    how = {"overrides": {"train.learning_rate": 3e-3, "train.epochs": 6}, "address": cluster.address}
    summary = raybody.finetune(phone_model, people=firm / "noise.csv", out=tmp_path, **how)
    figures = summary["verdict"][0]["labels"]["noise"]
    assert figures["after_cm"] > 0.9 * np.abs(noise - np.median(noise)).mean()
    assert figures["image_gain_cm"] < figures["image_gain_margin_cm"]
    assert summary["measurements"]["noise"]["follows"] is None


def test_rows_without_labels_teach_too(phone_model, firm, cluster, tmp_path, capsys):
    rows = [row if number < 24 else row[:5] for number, row in enumerate(known_rows(firm))]
    rows[1], rows[-1][4] = rows[1][:5], 300
    (firm / "few.csv").write_bytes(encode_table(COLUMNS, rows))
    summary = raybody.finetune(phone_model, people=firm / "few.csv", out=tmp_path, address=cluster.address)
    counts = {"train": 12, "unlabelled": 108, "validation": 12, "rows": 239, "refused": 1, "wrong_labels": 0}
    assert summary["people"] == counts and "The first is on line 241" in capsys.readouterr().err
    assert summary["training"]["rows"] == 60 * (12 + 108 // 3)
    found = raybody.evaluate(tmp_path, people=firm / "strangers.csv")
    assert found["measurements"]["chest"]["mae_cm"] < 0.5 * found["height_only"]["measurements"]["chest"]["mae_cm"]


def test_the_mesh_has_the_printed_measurements(tuned, firm, tmp_path):
    assert raybody.inspect(tuned)["measurements"]["chest"]["follows"]["offset_cm"] == pytest.approx(6, abs=2)
    for row in range(300, 312, 2):
        body = raybody.predict(tuned, firm / f"{row}f.png", firm / f"{row}s.png", height=172, mesh=tmp_path / "b.ply")
        printed = body.to_json()["measurements"]
        assert [name for name, own in printed.items() if "mesh_cm" in own] == ["chest"]
        found = raybody.measure(tmp_path / "b.ply", space=tuned)["measurements"]
        for name in ("chest", "waist", "hip", "thigh", "abdomen"):
            assert found[name]["cm"] == pytest.approx(printed[name].get("mesh_cm", printed[name]["cm"]), abs=1)


def test_scoring_it_on_its_own_people_says_so(tuned, phone_model, firm, tmp_path):
    header, *lines = (firm / "known.csv").read_text().splitlines()
    (firm / "again.csv").write_text("\n".join([header, *lines[:40][::-2]]))
    done = run_command("evaluate", tuned, "--people", firm / "again.csv", "--report", tmp_path)
    for text in (done.stdout, (tmp_path / "report.html").read_text()):
        assert "About 20 of these 20 people were used to fine-tune" in text
    assert len(raybody.compare(phone_model, tuned, people=firm / "again.csv")["warnings"]) == 1


def test_compare_agrees_with_evaluate_and_finds_the_gain(tuned, phone_model, firm):
    found = raybody.compare(phone_model, tuned, people=firm / "strangers.csv")
    alone = raybody.evaluate(tuned, people=firm / "strangers.csv")
    chest, waist = found["measurements"].values()
    assert chest["second_cm"] == pytest.approx(alone["measurements"]["chest"]["mae_cm"]) and chest["better"] == "second"
    assert (chest["people"], waist["people"], found["samples"]) == (72, 48, 144)
    assert found["warnings"] == alone["warnings"] == [] and raybody.inspect(tuned)["people"]["wrong_labels"] == 0


def known_rows(firm):
    return list(csv.reader((firm / "known.csv").read_text().splitlines()))[1:]


def with_inches(firm, subjects):
    rows = known_rows(firm)[:120]
    for row in (row for row in rows if row[0] in subjects):
        row[5], row[7] = float(row[5]) / 2.54, float(row[7]) / 2.54
    (firm / "inches.csv").write_bytes(encode_table(COLUMNS, rows))
    return firm / "inches.csv"


def test_inches_in_a_column_of_centimetres_are_named_and_left_out(phone_model, firm, cluster, tmp_path, capsys):
    wrong, how = ["s3", "s10", "s21", "s40", "s55"], {"overrides": QUICK, "address": cluster.address}
    summary = raybody.finetune(phone_model, people=with_inches(firm, wrong), out=tmp_path / "a", **how)
    assert re.findall(r"subject (\w+): chest .*inches.*belt .*inches", capsys.readouterr().err) == wrong
    assert summary["people"]["wrong_labels"] == 20
    assert all(summary["measurements"][name]["interval"]["share"] < 0.15 for name in ("chest", "belt"))
    with pytest.raises(raybody.InputError, match=r"chest labels .* look like inches"):
        raybody.finetune(phone_model, people=with_inches(firm, [f"s{n}" for n in range(40)]), out=tmp_path / "b", **how)


def test_two_workers_tune_as_one_does(tuned, phone_model, firm, cluster, tmp_path):
    """Their mixup draws differ, so the losses are close, and are not equal."""
    raybody.finetune(phone_model, people=firm / "known.csv", out=tmp_path, overrides=QUICK, address=cluster.address)
    assert [raybody.inspect(model)["training"]["workers"] for model in (tmp_path, tuned)] == [1, 2]
    alone, shared = last_point(tmp_path), last_point(tuned)
    for loss in ("training_loss", "validation_loss"):
        assert shared[loss] == pytest.approx(alone[loss], rel=0.1) and shared[loss] != alone[loss]


def test_a_killed_fine_tuning_goes_on_to_the_same_model_and_prints_a_few_lines(phone_model, firm, cluster, tmp_path):
    settings = QUICK | {"train.epochs": 3, "train.batch": 64, "train.checkpoint_seconds": 0.3}
    how = "--people", firm / "known.csv", "--address", cluster.address
    killed, whole = (
        command("finetune", phone_model, *how, "--out", tmp_path / name, settings=settings) for name in ("a", "b")
    )
    driver = started(killed)
    wait_for(lambda: saved_step(tmp_path / "a") > 20)
    killed_with_its_workers(driver, cluster)
    step = saved_step(tmp_path / "a")
    assert (tmp_path / "a/.work/people.safetensors").exists()

    printed, _ = (succeeds(started(words)).splitlines() for words in (killed, whole))
    resumed, undisturbed = (raybody.inspect(tmp_path / name)["training"] for name in "ab")
    assert resumed["started_at_steps"] == [0, step] and not (tmp_path / "a/.work").exists()
    assert resumed["worker_weight_hashes"] == undisturbed["worker_weight_hashes"]  # of the last step, not the best
    for name in ("weights.safetensors", "tailoring.safetensors"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    assert len(printed) < 15 and re.match(r"chest( +\d+\.\d\d \+/-\d\.\d\d){3} .* with 480  chest", printed[5])
    assert "240 of 240 rows" in subprocess.check_output(shlex.split(printed[-1]), text=True)


def last_point(model):
    return json.loads((model / "curves.json").read_text())[-1]


def test_the_mesh_stays_sound_and_the_model_holds_no_one(tuned, phone_model, firm):
    before, after = (raybody.predict(m, firm / "300f.png", firm / "300s.png", height=172) for m in (phone_model, tuned))
    assert np.linalg.norm(after.vertices - before.vertices, axis=1).mean() < 0.01 and after.warnings == []
    assert after.intervals["belt"]["low_cm"] < after.measurements["belt"] < after.intervals["belt"]["high_cm"]
    files = [path for path in tuned.rglob("*") if path.is_file()]
    assert not any("people" in path.name or b'"s1"' in path.read_bytes() for path in files)


def test_a_run_that_goes_wrong_is_no_worse_than_offsets_alone(phone_model, firm, cluster, tmp_path):
    settings = QUICK | {"train.learning_rate": 0.5, "train.schedule": "constant"}
    record = raybody.finetune(
        phone_model, people=firm / "known.csv", out=tmp_path, overrides=settings, address=cluster.address
    )["training"]
    assert record["best_epoch"] == 0 and record["validation_loss"] == min(record["starting_validation_losses"])
    found, plain = (
        raybody.evaluate(m, people=firm / "strangers.csv")["measurements"]["chest"] for m in (tmp_path, phone_model)
    )
    assert found["mae_cm"] < plain["mae_cm"]


def test_images_that_vanish_during_the_run_stop_it(phone_model, firm, cluster, tmp_path, monkeypatch):
    lines = (firm / "known.csv").read_text().splitlines()[:21]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    for name in (cell for line in lines[1:] for cell in line.split(",")[1:3]):
        shutil.copy(firm / name, tmp_path)
    monkeypatch.setattr("raybody.training.on_people.stage.require_trainable", lambda *_: (tmp_path / "0f.png").unlink())
    with Cluster(cluster.address).connect(), pytest.raises(raybody.InputError, match="changed while they were read"):
        raybody.finetune(phone_model, people=tmp_path / "t.csv", out=tmp_path / "tuned")
    assert not (tmp_path / "tuned").exists()


def test_each_row_gets_its_result_or_its_reason(tuned, firm, tmp_path):
    rows = [
        ["=1+1", "300s.png", "300f.png", "1.72m", "150lb"],
        ["b", "absent.png", "300s.png", 172],
        ["c", "300f.png", "301f.png", 172],
    ]
    (firm / "mixed.csv").write_bytes(encode_table(COLUMNS[:5], rows).replace(b"'=", b"="))
    done = run_command("predict", tuned, "--people", firm / "mixed.csv", "--out", tmp_path / "r.csv", "--json")
    assert json.loads(done.stdout)["refused"] == 2, done.stderr
    first, second, third = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    alone = raybody.predict(tuned, firm / "300f.png", firm / "300s.png", height=172)
    assert (first["subject"], first["status"], "swapped" in first["warnings"]) == ("'=1+1", "ok", True)
    expected = alone.measurements["belt"], alone.intervals["belt"]["high_cm"]
    assert (float(first["belt_cm"]), float(first["belt_high_cm"])) == pytest.approx(expected, abs=0.02)
    assert "does not exist" in second["status"] and "same view" in third["status"] and third["chest_cm"] == ""
    with pytest.raises(raybody.InputError, match="no earlier results"):
        raybody.predict_people(tuned, firm / "mixed.csv", out=firm / "mixed.csv")


def test_retraining_judges_on_real_people_and_forgets_those_who_leave(meshes, firm, cluster, tmp_path):
    lines, table = (firm / "known.csv").read_text().splitlines()[:81], firm / "monthly.csv"
    settings = PHONE | {"bodies.source": meshes, "dataset.samples": 512, "dataset.workers": 1, "people.retakes": 1}

    def retrain(kept):
        table.write_text("\n".join(kept))
        return raybody.retrain("phone", registry=tmp_path, people=table, overrides=settings, address=cluster.address)

    first = retrain(lines)
    parts = json.loads((tmp_path / "versions/000001/people.json").read_text())
    subjects = {part: [name[8:] for name in ids if name.startswith("subject:")] for part, ids in parts.items()}
    assert first["status"] == "promoted" and first["version"]["validation"]["people"] == len(subjects["validation"])
    assert "belt" in raybody.load_model(tmp_path).measurements and retrain(lines)["status"] == "unchanged"

    # As a kill could leave it in an earlier release.
    current = Path(first["version"]["model"])
    (current / ".work").mkdir()
    (current / ".work/people.safetensors").write_bytes(b"contours")
    mistyped = [
        f"{line.rpartition(',')[0]},800" if line.startswith(subjects["train"][0] + ",") else line for line in lines
    ]
    result = retrain(mistyped)
    assert "removed" not in result["version"]["reason"] and "up to 5% more" in result["version"]["reason"]
    assert raybody.inspect(current, verify=True)["faults"] == {} and not (current / ".work").exists()
    assert raybody.rollback(tmp_path, 1)["current"] == 1
    with pytest.raises(raybody.InputError, match=r"20 people have left"):
        retrain(lines[:41])

    second = retrain([line for line in lines if not line.startswith(subjects["train"][0] + ",")])
    assert second["status"] == "promoted" and "1 removed people" in second["version"]["reason"]
    assert second["version"]["validation"]["current_cm"] == pytest.approx(
        first["version"]["validation"]["candidate_cm"]
    )
    with pytest.raises(raybody.InputError, match=f"removed: subject:{subjects['train'][0]}"):
        raybody.rollback(tmp_path, 1)
    with pytest.raises(raybody.InputError, match=r"people\.table"):
        raybody.retrain("phone", registry=tmp_path, overrides=settings, address=cluster.address)
