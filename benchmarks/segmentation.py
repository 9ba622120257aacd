"""Both segmenters on shaded renders. The U-Net learns from other renders, with their true masks."""

import tempfile
import time
from pathlib import Path

import numpy as np
import typer
from PIL import Image

from benchmarks.commands import timed
from benchmarks.scenes import overlap, scenes
from raybody.bodies.template import Template
from raybody.runtime.artifact import Artifact
from raybody.segmentation.masking import mask_of


def main(space: str, photos: int = 8, training: int = 200, epochs: int = 2, default: bool = True) -> None:
    template, tests = Template.read(Artifact.open(space)), []
    with tempfile.TemporaryDirectory() as folder:
        for number, (photo, mask) in enumerate(scenes(template, training, seed=1)):
            Image.fromarray(photo).save(f"{folder}/{number}.jpg")
            Image.fromarray(mask).save(f"{folder}/{number}.png")
        Path(folder, "t.csv").write_text("photo,mask\n" + "".join(f"{n}.jpg,{n}.png\n" for n in range(training)))
        if training:
            made = timed(
                "train", "--photos", f"{folder}/t.csv", "--out", f"{folder}/unet", settings={"train.epochs": epochs}
            )
            print(f"The U-Net: {made.seconds:.0f} s to train, at {made.result['image_size']} pixels")
            tests.append(f"{folder}/unet")
        for segmenter in tests + [None] * default:
            found, seconds = [], []
            for photo, mask in scenes(template, photos, seed=2):
                started = time.perf_counter()
                found.append(overlap(mask_of(photo, "A render", segmenter), mask))
                seconds.append(time.perf_counter() - started)
            name = "U-Net" if segmenter else "DETR and SAM"
            print(f"{name}: IoU {np.mean(found):.3f}, at least {min(found):.3f}; {np.median(seconds):.2f} s a photo")


if __name__ == "__main__":
    typer.run(main)
