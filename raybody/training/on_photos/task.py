"""Learning to segment, from photos and their masks."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from torch import Tensor, nn

from raybody.people.images import read_image
from raybody.people.masks import two_tones
from raybody.people.metadata import Metadata
from raybody.recipe.recipe import Recipe
from raybody.runtime.errors import InputError
from raybody.runtime.storage import Location
from raybody.segmentation.framing import MARGIN, around, as_photo
from raybody.segmentation.unet import build_unet, logits, squared
from raybody.training.task import Batch, Task

CROPS = 4  # rows of each photo: whole or around the person, and mirrored or not
VALIDATION_PHOTOS = 64

type Example = tuple[Location, Location]  # a photo and its mask


class PhotoTask(Task):
    window_rows = 512
    validation_batch = 8

    def __init__(self, recipe: Recipe, training: list[Example], validation: list[Example], size: int) -> None:
        super().__init__()
        self._recipe, self._training, self._validation, self._size = recipe, training, validation, size
        self.network, self.rows = build_unet(recipe.segmenter), CROPS * len(training)

    def read(self, start: int, stop: int, threads: int) -> Batch:
        return self._rows(self._training, range(start, stop), threads)

    def read_validation(self) -> Batch:
        chosen = self._validation[:VALIDATION_PHOTOS]
        return self._rows(chosen, range(2 * len(chosen)), 1)

    def forward(self, batch: Batch) -> Tensor:
        found, true = logits(self.network, batch.inputs).float(), batch.targets / 255
        overlap = 2 * (found.sigmoid() * true).sum(dim=(1, 2)) / ((found.sigmoid() + true).sum(dim=(1, 2)) + 1)
        return (
            nn.functional.binary_cross_entropy_with_logits(found, true, reduction="none").mean(dim=(1, 2)) + 1 - overlap
        )

    def _rows(self, examples: list[Example], rows: range, threads: int) -> Batch:
        def row(number: int) -> tuple[np.ndarray, np.ndarray]:
            crop, index = divmod(number, len(examples))
            photo, mask = read_example(*examples[index])
            if crop % 2:
                left, top, width, height = cv2.boundingRect(mask)
                margin = MARGIN * np.random.default_rng([self._recipe.seed, number]).uniform(0.3, 2)
                part = around((left, top, left + width, top + height), margin)
                photo, mask = photo[part], mask[part]
            step = 1 if crop < 2 else -1
            return squared(photo[:, ::step].copy(), self._size), squared(mask[:, ::step].copy(), self._size)

        with ThreadPoolExecutor(threads) as pool:
            photos, masks = zip(*pool.map(row, rows), strict=True)
        return Batch.of(np.array(photos), Metadata.of(*np.zeros((3, len(rows)))), np.array(masks))


def read_example(photo_file: Location, mask_file: Location) -> tuple[np.ndarray, np.ndarray]:
    photo = as_photo(read_image(photo_file, str(photo_file)))
    mask = 255 * two_tones(read_image(mask_file, str(mask_file)), str(mask_file))
    if abs(len(mask) * photo.shape[1] / (len(photo) * mask.shape[1]) - 1) > 0.02:
        raise InputError(f"{mask_file} does not have the shape of {photo_file}. Turn or crop them alike.")
    return photo, cv2.resize(mask, photo.shape[1::-1], interpolation=cv2.INTER_AREA)
