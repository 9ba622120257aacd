"""On shaded renders, where the true mask is known."""

import csv

import huggingface_hub
import numpy as np
import pytest
from PIL import Image

import raybody
from benchmarks.scenes import overlap, scenes
from raybody.bodies.template import Template
from raybody.runtime.artifact import Artifact
from raybody.segmentation.masking import DEFAULT_SEGMENTER, mask_of
from tests.support import unavailable


@pytest.fixture(scope="module")
def template(space):
    return Template.read(Artifact.open(space))


@pytest.fixture(scope="module")
def hub():
    try:
        for name in DEFAULT_SEGMENTER.split(","):
            huggingface_hub.hf_hub_download(name, "config.json")
    except OSError as error:
        unavailable(f"Hugging Face cannot be reached: {error}")


@pytest.mark.usefixtures("hub")
def test_photos_are_measured_as_their_masks_are_even_with_a_bystander(template, phone_model, tmp_path):
    (front, front_mask), (_, (side, side_mask)) = next(scenes(template, 1, 0, others=0.45)), scenes(template, 2, 1)
    Image.fromarray(front).save(tmp_path / "front.jpg", quality=92)
    body = raybody.predict(phone_model, tmp_path / "front.jpg", side, height=172, save_masks=tmp_path / "masks")
    for view, true in {"front": front_mask, "side": side_mask}.items():
        assert overlap(np.asarray(Image.open(tmp_path / f"masks/{view}.png")), true) >= 0.95
    assert body.measurements == pytest.approx(
        raybody.predict(phone_model, front_mask, side_mask, height=172).measurements, rel=0.05
    )


@pytest.mark.usefixtures("hub")
def test_two_people_or_none_are_refused(template, tmp_path):
    Image.fromarray(next(scenes(template, 1, 0, others=1))[0]).save(tmp_path / "two.JPG")
    Image.fromarray(np.random.default_rng(0).integers(256, size=(300, 100, 3), dtype=np.uint8)).save(
        tmp_path / "noise.png"
    )
    result = raybody.segment(tmp_path, out=tmp_path / "masks")
    none, two = (row["status"] for row in csv.DictReader((tmp_path / "masks/masks.csv").read_text().splitlines()))
    assert result["refused"] == 2 and "no person" in none and "several people" in two


def test_without_the_extra_a_photo_is_refused_with_the_way_out(template, monkeypatch):
    monkeypatch.setitem(raybody.runtime.extras.MODULES, "photos", ["not_installed"])
    with pytest.raises(raybody.InputError, match=r"like a photo.*\[photos\]"):
        mask_of(next(scenes(template, 1, 0))[0], "The front image")
    plain_wall = np.full((300, 200, 3), 230, np.uint8)
    plain_wall[20:50, 80:120], plain_wall[50:280, 70:130] = (224, 172, 140), 35
    with pytest.raises(raybody.InputError, match="like a photo"):
        mask_of(plain_wall, "The front image")


@pytest.mark.usefixtures("trains_here")
def test_a_unet_learns_from_a_table_and_keeps_no_photo(template, cluster, tmp_path):
    for number, (photo, mask) in enumerate(scenes(template, 40, 3)):
        Image.fromarray(photo[::4, ::4]).save(tmp_path / f"{number}.jpg")
        Image.fromarray(mask[::4, ::4]).save(tmp_path / f"{number}.png")
    (tmp_path / "t.csv").write_text("photo,mask\n" + "".join(f"{n}.jpg,{n}.png\n" for n in range(40)))
    settings = {"segmenter.channels": 8, "segmenter.image_size": 64}
    settings |= {"train.epochs": 10, "train.batch": 8, "train.learning_rate": 5e-3}
    raybody.train(photos=tmp_path / "t.csv", out=tmp_path / "unet", overrides=settings, address=cluster.address)
    assert sorted(path.stem for path in (tmp_path / "unet").iterdir()) == [
        "curves",
        "manifest",
        "plan",
        "tensorboard",
        "weights",
    ]
    found = [overlap(mask_of(photo, "A photo", tmp_path / "unet"), mask) for photo, mask in scenes(template, 4, 4)]
    assert np.mean(found) > 0.6
