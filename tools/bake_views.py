"""Trains the network that tells the views apart: `python -m tools.bake_views`."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import safetensors.torch
import torch

from raybody.bodies.augment import NeighbourSampler
from raybody.bodies.space import build_space, read_training_people
from raybody.bodies.template import Template
from raybody.capture.settings import capture_of
from raybody.people.masks import outline_of
from raybody.prediction import views
from raybody.recipe.loading import load_recipe
from raybody.runtime.errors import InputError
from raybody.runtime.progress import note, progress
from raybody.runtime.storage import Location
from raybody.silhouette.contour import contours
from raybody.silhouette.kernel import KernelRenderer

BATCHES = 600
STEPS = 12_000
PIXELS = 360
WIDER = {"phone.arms_degrees": (-30, 90), "phone.cut_cm": 20, "phone.cut": 0.25, "phone.skirts": 0.12}
WIDER |= {"phone.camera_height_m": (0.05, 2), "phone.loose_clothes": 0.08, "phone.turn_degrees": (-20, 20)}


def examples(random: np.random.Generator) -> Iterator[tuple[np.ndarray, int]]:
    """Masks, and what they show."""
    recipe = load_recipe(overrides=WIDER)
    with tempfile.TemporaryDirectory() as folder:
        space = build_space(recipe, None, Location.at(folder))
        template, people = Template.read(space), read_training_people(space)
    sampler = NeighbourSampler(people, recipe.augment, template.rough_figures)
    renderer = KernelRenderer(template.shape.faces, PIXELS + 60, PIXELS + 60)
    phone = capture_of(recipe).build(template, renderer)
    with progress("Rendering", BATCHES) as bar:
        for _ in range(BATCHES):
            bodies = sampler.draw(renderer.batch, random)
            vertices, drawn = (
                template.shape.vertices(bodies.coefficients, bodies.heights),
                phone.draw(bodies.heights, random),
            )
            pictured = phone.masks(vertices, bodies.heights, drawn)
            for kind, masks in zip((views.FRONT, views.FACING_RIGHT), pictured, strict=True):
                yield from ((mask, kind) for mask in masks)
                yield from ((_spoiled(mask, kind, random), views.NO_PERSON) for mask in masks[::2])
            bar.advance()


def _spoiled(mask: np.ndarray, kind: int, random: np.random.Generator) -> np.ndarray:
    height, width = mask.shape
    way = random.choice(["top", "top", "bottom", "bottom", "middle", "upside down", "half", "two", "thing"])
    if way in ("top", "bottom", "middle"):
        first = 0 if way == "top" else random.uniform(0.17, 0.55 if way == "bottom" else 0.35)
        last = 1 if way == "bottom" else random.uniform(0.35 + first, 0.7)
        return mask[int(first * height) : int(last * height)]
    if way == "half" and kind == views.FRONT:
        return mask[:, : int(random.uniform(0.4, 0.55) * width)]
    if way == "two":
        shift = int(random.uniform(0.45, 0.9) * width)
        return np.pad(mask, ((0, 0), (0, shift))) | np.pad(mask, ((0, 0), (shift, 0)))
    if way == "thing":
        radii = random.uniform(10, 90) * random.uniform(1 - random.random(), 1, (2, random.integers(2, 12)))
        levels = np.linspace(0, PIXELS, radii.shape[1])
        corners = np.column_stack([100 + np.append(-radii[0], radii[1]), np.append(levels, levels[::-1])])
        return cv2.fillPoly(np.zeros((PIXELS, 200), np.uint8), [corners.astype(np.int32)], (255,))
    return mask[::-1]


def bake(out: Path) -> None:
    found, kinds = [], []
    for mask, kind in examples(np.random.default_rng(0)):
        with contextlib.suppress(InputError):
            if mask.any():
                found.append(contours(outline_of(np.ascontiguousarray(mask), "", PIXELS), views.POINTS)[0][0])
                kinds.append(kind)
    both = np.concatenate([np.array(found), views.mirrored(np.array(found))])
    features = torch.cat([views.view_features(part) for part in np.array_split(both, len(both) // 256)])
    labels = torch.tensor([*kinds, *np.array(views.WHEN_MIRRORED)[kinds]])
    torch.manual_seed(0)
    network = views.recogniser()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=STEPS)
    for rows in torch.randint(len(labels), (STEPS, 256)):
        noisy = features[rows] + 0.12 * torch.randn(len(rows), features.shape[1])  # real people are not these
        loss = torch.nn.functional.cross_entropy(network(noisy), labels[rows], label_smoothing=0.02)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    note(f"Right on {(network(features).argmax(dim=1) == labels).float().mean():.2%} of its own examples.")
    safetensors.torch.save_file({name: weights.half() for name, weights in network.state_dict().items()}, out)


if __name__ == "__main__":
    bake(Path(str(views.FILE)))
