import io
import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
import trimesh
from PIL import Image

import raybody
from raybody.bodies.space import HeldOut
from raybody.capture.studio import StudioSettings
from raybody.dataset.reading import Dataset
from raybody.meshes.drawing import SILHOUETTE, TAPES
from raybody.people.metadata import HEIGHT_ONLY
from raybody.runtime.artifact import Artifact
from raybody.silhouette.kernel import KernelRenderer


@pytest.fixture(scope="module")
def loaded(model):
    return raybody.load_model(model)


@pytest.fixture(scope="module")
def person(space):
    """The test person of the middle weight."""
    people = HeldOut.read(Artifact.open(space), "test")
    index = people.weights.argsort()[len(people.ids) // 2]
    return {name: values[index] for name, values in vars(people).items()} | {"row": 2 * index}


def photographed(loaded, person, scale=1):
    settings, heights = StudioSettings(width=500 * scale, height=600 * scale), person["heights"][None]
    studio = settings.build(
        loaded.template, KernelRenderer(loaded.template.shape.faces, settings.width, settings.height)
    )
    views = studio.masks(person["vertices"][None], heights, studio.draw(heights, np.random.default_rng(0)))
    return [np.uint8(255) * (masks[0] > 0) for masks in views]


def girths(loaded, person, front, side):
    return list(raybody.predict(loaded, front, side, height=100 * person["heights"]).measurements.values())


@pytest.mark.parametrize("scale", [1, 3])
def test_a_held_out_person_is_measured_and_meshed(loaded, person, dataset, tmp_path, scale):
    body = raybody.predict(loaded, *photographed(loaded, person, scale), height=100 * person["heights"])
    # The tests' small space drops some of each person's shape, so accuracy is judged on what it keeps.
    kept = loaded.template.shape.vertices(person["coefficients"][None], person["heights"][None])
    found = girths(loaded, person, *photographed(loaded, person | {"vertices": kept[0]}, scale))
    assert found == pytest.approx((100 * loaded.template.tapes.measure(kept)[0]).tolist(), abs=3)
    rows = Dataset.open(dataset).read(
        "test", person["row"], person["row"] + 1
    )  # the same person, as training sees people
    from_row = loaded.body_model.infer(rows.contours, rows.metadata.only(HEIGHT_ONLY))[1][0]
    assert list(body.measurements.values()) == pytest.approx(100 * from_row, abs=1)
    assert body.warnings == []
    body.save_picture(tmp_path / "body.png")
    assert {TAPES[0], SILHOUETTE} <= {colour for _, colour in Image.open(tmp_path / "body.png").getcolors(2**20)}
    for name in ("body.glb", "body.OBJ", "body.ply"):
        body.save_mesh(tmp_path / name)
        mesh = trimesh.load_mesh(tmp_path / name, process=False)
        assert mesh.is_volume and mesh.bounds[:, 1] == pytest.approx([0, person["heights"]], abs=1e-4)


def test_measure_reads_the_stl_that_predict_writes(loaded, person, model, tmp_path):
    body = raybody.predict(loaded, *photographed(loaded, person), height=172, mesh=tmp_path / "body.stl")
    body.save_mesh(tmp_path / "body.ply")
    for space in None, model:
        stl, ply = (raybody.measure(tmp_path / f"body.{kind}", space=space)["measurements"] for kind in ("stl", "ply"))
        assert all(stl[name] == pytest.approx(ply[name], abs=0.1) for name in ply)


def encoded(mask, **options):
    file = io.BytesIO()
    Image.fromarray(mask).save(file, "png", **options)
    return file  # at its end


def opened_with_exif(mask):
    turned_with_exif(mask, file := io.BytesIO())
    return Image.open(file)


HOLDERS = {
    "bytes": lambda mask: encoded(mask).getvalue(),
    "memoryview": lambda mask: encoded(mask).getbuffer(),
    "file object": encoded,
    "stream": lambda mask: SimpleNamespace(read=io.BytesIO(encoded(mask).getvalue()).read),
    "PIL": Image.fromarray,
    "PIL with EXIF": opened_with_exif,
    "(1, H, W) array": lambda mask: mask[None],
    "(H, W, 1) array": lambda mask: mask[..., None] / 255,
    "bool tensor": lambda mask: torch.tensor(mask > 0),
    "(1, H, W) tensor": lambda mask: torch.tensor(mask[None] / 255, requires_grad=True),
    "(3, H, W) tensor": lambda mask: torch.tensor(mask).expand(3, -1, -1),
    "(1, 1, H, W) bfloat16": lambda mask: torch.tensor(mask / 255).bfloat16()[None, None],
}


@pytest.mark.parametrize("way", HOLDERS)
def test_a_mask_held_in_any_form_gives_the_same_answer(loaded, person, way):
    masks = photographed(loaded, person)
    assert girths(loaded, person, *map(HOLDERS[way], masks)) == girths(loaded, person, *masks)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (b"\x89PNG" + bytes(9000), "front mask is not an image"),
        (io.StringIO("text"), "is a StringIO"),
        (None, "is a NoneType"),
        (np.zeros((2, 1, 300, 200)), r"shape \(2, 1, 300, 200\)"),
        (torch.zeros(8, 300, 200), r"shape \(8, 300, 200\)"),
        (np.full((300, 200), "a"), "values of the type"),
        (np.broadcast_to(np.uint8(0), (12_000, 12_000)), "megapixels"),
    ],
    ids=range(7),
)
def test_what_is_no_image_is_refused_in_a_short_message(loaded, person, image, message):
    with pytest.raises(raybody.InputError, match=message) as refusal:
        girths(loaded, person, image, photographed(loaded, person)[1])
    assert len(str(refusal.value)) < 150


def test_contours_are_those_that_a_model_sees(loaded, person, model, dataset, phone_model):
    front, side = photographed(loaded, person, scale=2)
    seen = raybody.predict(loaded, front, side, height=160).contours
    for like in (loaded, model, dataset):
        assert np.array_equal(raybody.contours(side[:, ::-1], front, like=like, height=160)[:2], seen[:2])
        assert np.array_equal(raybody.contours(front, side, like=like, height=160), seen)
    by_default = raybody.contours(front, side)
    assert (by_default.shape, by_default.dtype) == ((4, 648), np.float32)
    assert np.array_equal(by_default, raybody.predict(phone_model, front, side, height=190).contours)


def speckled(mask):
    mask = mask.copy()
    mask[2:5, 2:5] = mask[-9:-6, 40:43] = 255
    return mask


def turned_with_exif(mask, path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(mask)).save(path, "png", exif=exif)


def shadow_of(mask):
    shadow = np.zeros_like(mask)
    shadow[-90:-20, 150:350] = 3
    return shadow


def parts_of(mask):
    rows, columns = np.indices(mask.shape)
    return ((mask > 0) * (1 + rows // 50 + 12 * (columns > mask.shape[1] / 2))).astype(np.uint8)


COLOURS = np.random.default_rng(0).integers(256, size=(25, 3), dtype=np.uint8) * (np.arange(25) > 0)[:, None]
SAVERS = {
    "inverted": lambda mask, path: Image.fromarray(255 - mask).save(path, "png"),
    "zero-one": lambda mask, path: Image.fromarray(mask // 255).save(path, "png"),
    "one-bit": lambda mask, path: Image.fromarray(mask > 0).save(path, "png"),
    "sixteen-bit": lambda mask, path: Image.fromarray(mask * np.uint16(257)).save(path, "png"),
    "palette": lambda mask, path: Image.fromarray(mask).quantize(2).save(path, "png"),
    "red on white": lambda mask, path: Image.fromarray(np.dstack([0 * mask + 255, ~mask, ~mask])).save(path, "png"),
    "jpeg": lambda mask, path: Image.fromarray(mask).convert("RGB").save(path, "jpeg", quality=80),
    "cut-out": lambda mask, path: Image.fromarray(np.dstack([np.zeros((*mask.shape, 3), np.uint8), mask])).save(
        path, "png"
    ),
    "specks": lambda mask, path: Image.fromarray(speckled(mask)).save(path, "png"),
    "cropped": lambda mask, path: Image.fromarray(mask[mask.any(1)][:, mask.any(0)]).save(path, "png"),
    "exif": turned_with_exif,
    "heic": lambda mask, path: Image.fromarray(mask).convert("RGB").save(path, "heif", quality=90),
    "faint shadow": lambda mask, path: Image.fromarray(np.maximum(mask, shadow_of(mask))).save(path, "png"),
    "part labels": lambda mask, path: Image.fromarray(parts_of(mask)).save(path, "png"),
    "part colours": lambda mask, path: Image.fromarray(COLOURS[parts_of(mask)]).save(path, "png"),
    "parts on white": lambda mask, path: Image.fromarray(~COLOURS[parts_of(mask)]).save(path, "png"),
}


@pytest.mark.parametrize("way", SAVERS)
def test_a_mask_saved_another_way_gives_the_same_answer(loaded, person, tmp_path, way):
    masks, paths = photographed(loaded, person), [tmp_path / "front", tmp_path / "side"]
    for mask, path in zip(masks, paths, strict=True):
        SAVERS[way](mask, path)
    assert girths(loaded, person, *paths) == pytest.approx(girths(loaded, person, *masks), abs=0.05)


def test_swapped_views_and_a_side_facing_left_are_put_right(loaded, person):
    front, side = photographed(loaded, person)
    assert girths(loaded, person, side[:, ::-1], front) == pytest.approx(girths(loaded, person, front, side), abs=0.1)


@pytest.mark.parametrize("level", [0.07, 0.15, 0.45, 0.8])
def test_a_body_split_by_a_gap_is_joined(phone_model, person, level):
    loaded = raybody.load_model(phone_model)
    whole = photographed(loaded, person)
    split = [mask.copy() for mask in whole]
    for mask in split:
        rows = np.flatnonzero(mask.any(axis=1))
        mask[rows[int(level * len(rows))] :][:5] = 0
    assert girths(loaded, person, *split) == pytest.approx(girths(loaded, person, *whole), abs=1)


@pytest.mark.parametrize("scale", [0.35, 12])
def test_any_resolution_gives_the_same_answer_within_its_noise(phone_model, person, scale):
    loaded = raybody.load_model(phone_model)
    masks = photographed(loaded, person)
    other = [cv2.resize(mask, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for mask in masks]
    assert girths(loaded, person, *other) == pytest.approx(girths(loaded, person, *masks), abs=1)


def test_silhouettes_unlike_the_training_set_get_a_rough_answer_and_a_warning(loaded, subjects):
    """A model of the studio, on good phone photos."""
    rows = zip(subjects.photographed(), subjects.centimetres, 100 * subjects.measurements, strict=True)
    answers = [(raybody.predict(loaded, *pair, height=height), truth) for pair, height, truth in rows]
    rough = [(body, truth) for body, truth in answers if "rough estimate" in "".join(body.warnings)]
    assert len(rough) > 8 and all(body.problems for body, _ in rough)
    assert np.median([np.abs(list(body.measurements.values()) - truth).max() for body, truth in rough]) < 15
    for body, truth in answers:
        for name, true in zip(("chest", "waist", "hip"), truth, strict=False):
            assert (
                abs(body.measurements[name] - true) < body.intervals[name]["high_cm"] - body.intervals[name]["low_cm"]
            )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda front, side: (0 * front, side), "front mask is empty"),
        (lambda front, side: (front, 0 * side + 255), "side mask is empty"),
        (lambda front, side: (front, front), "Both masks look like the same view"),
        (lambda front, side: (np.pad(front[:330], 9), side), "whole, standing person"),
        (lambda front, side: (side, side[:, ::-1]), "same view"),
        (lambda front, side: (front[300:], side), "whole, standing person"),
        (lambda front, side: (front, side[:350]), "side mask does not show one whole"),
        (lambda front, side: (front[::-1], side), "whole, standing person"),
        (lambda front, side: (front, np.pad(np.ones((500, 70)), 50)), "whole, standing person"),
        (lambda front, side: (np.hstack([front, front]), side), "several people"),
        (lambda front, side: (front[::8, ::8], side), "pixels tall"),
        (lambda front, side: (__file__, side), "not an image"),
        (lambda front, side: ("absent.png", side), "absent.png does not exist"),
    ],
)
def test_what_is_no_pair_of_silhouettes_is_refused(loaded, person, spoil, message):
    with pytest.raises(raybody.InputError, match=message):
        raybody.predict(loaded, *spoil(*photographed(loaded, person)), height=172)


def test_predicting_does_not_import_ray(model, loaded, person, tmp_path):
    np.save(tmp_path / "masks.npy", photographed(loaded, person))
    program = "import sys, numpy, raybody; raybody.predict(sys.argv[1], *numpy.load(sys.argv[2]), height=172)"
    program += "; print('ray' in sys.modules)"
    assert (
        subprocess.check_output([sys.executable, "-c", program, model, tmp_path / "masks.npy"], text=True) == "False\n"
    )
