"""What a user would write without raybody."""

import time

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn

from raybody.bodies.augment import NeighbourSampler
from raybody.bodies.space import read_training_people
from raybody.bodies.template import Template
from raybody.capture.studio.capture import Studio
from raybody.recipe.loading import load_recipe
from raybody.runtime.artifact import Artifact
from raybody.silhouette.reference import PyrenderRenderer


class Scene:
    """Bodies of a space and their cameras, with the paper's capture."""

    def __init__(self, space: str, count: int) -> None:
        artifact, self.recipe, random = Artifact.open(space, "space"), load_recipe("studio"), np.random.default_rng(1)
        self.shape = Template.read(artifact).shape
        self.bodies = NeighbourSampler(read_training_people(artifact), self.recipe.augment).draw(count, random)
        studio = Studio(self.recipe.capture, self.shape.mean, renderer=None)  # only its cameras are used
        self.views = studio.cameras(studio.draw(self.bodies.heights, random), self.bodies.heights)


def pyrender_pairs_per_second(space: str, pairs: int = 200, gpu: bool = False) -> float:
    """A new mesh for each body, a depth image for each view, `cv2.findContours`, and resampling."""
    threadpool_limits(1)  # several loops side by side would halve each other's speed with idle BLAS threads
    scene = Scene(space, pairs + 5)
    capture = scene.recipe.capture
    renderer = PyrenderRenderer(scene.shape.faces, capture.width, capture.height, gpu=gpu)
    import pyrender

    offscreen, world = renderer.offscreen, pyrender.Scene()
    lens = world.add(renderer.camera(scene.views[0], 0)[0])
    for index in range(-5, pairs):
        if index == 0:
            started = time.perf_counter()
        body = scene.bodies[[index]]
        vertices = scene.shape.vertices(body.coefficients, body.heights)[0]
        node = world.add(pyrender.Mesh([pyrender.Primitive(vertices, indices=scene.shape.faces)]))
        for cameras in scene.views:
            lens.camera, lens.matrix = renderer.camera(cameras, index)
            depth = offscreen.render(world, pyrender.RenderFlags.DEPTH_ONLY)
            borders = cv2.findContours((depth > 0).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
            border = max(borders, key=len)[:, 0]
            along = np.append(0, np.linalg.norm(np.diff(border, axis=0), axis=1).cumsum())
            points = np.stack([np.interp(np.linspace(0, along[-1], capture.points), along, axis) for axis in border.T])
            points -= points.mean(axis=1, keepdims=True)
        world.remove_node(node)
    return pairs / (time.perf_counter() - started)


class PlainFusion(nn.Module):
    """The paper's network as it reads, in 1-D convolutions."""

    def __init__(self, components: int) -> None:
        super().__init__()

        def block(inputs: int, outputs: int) -> nn.Module:
            pools = inputs > 2
            layers = (nn.Conv1d(inputs, outputs, 3, padding=int(pools), bias=False), nn.BatchNorm1d(outputs), nn.ReLU())
            return nn.Sequential(*layers, nn.MaxPool1d(3) if pools else nn.Identity())

        def chain(*widths: int) -> nn.ModuleList:
            return nn.ModuleList(map(block, widths[:-1], widths[1:], strict=True))

        self.front, self.side = chain(2, 64, 128, 192, 192), chain(2, 64, 128, 192, 192)
        self.fusion = chain(64, 128, 192, 192, 144)
        dense = nn.Linear(1152, 1024), nn.ReLU(), nn.Linear(1024, 512), nn.ReLU(), nn.Linear(512, components)
        self.dense = nn.Sequential(nn.Flatten(), *dense)

    def forward(self, front: torch.Tensor, side: torch.Tensor) -> torch.Tensor:
        fused = 0
        for front_block, side_block, fusion_block in zip(self.front, self.side, self.fusion, strict=True):
            front, side = front_block(front), side_block(side)
            fused = fusion_block(front + side + fused)
        return self.dense(fused)


def plain_loop_samples_per_second(device: str, seconds: float = 8) -> float:
    """Eager float32 with Adam and a batch of 128, reading the loss at each step. The data is already on the device."""
    network = PlainFusion(22).to(device)
    optimiser = torch.optim.Adam(network.parameters(), 1e-5)
    contours, targets = torch.randn(2, 8192, 2, 650, device=device), torch.randn(8192, 22, device=device)

    def step() -> float:
        rows = torch.randint(8192, (128,), device=device)
        loss = nn.functional.mse_loss(network(*contours[:, rows]), targets[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return loss.item()

    for _ in range(2 if device == "cpu" else 30):
        step()
    steps, started = 0, time.perf_counter()
    while time.perf_counter() - started < seconds:
        step()
        steps += 1
    return 128 * steps / (time.perf_counter() - started)
