"""The steps of the phone capture, in order: outfit, pose, camera and mask noise."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from raybody.anatomy.rig import JOINTS
from raybody.bodies.template import Template
from raybody.capture.base import VIEWS, Capture, Columns
from raybody.capture.framing import MARGIN
from raybody.capture.phone import PhoneSettings
from raybody.capture.phone.chance import Chance
from raybody.capture.phone.mask_noise import Faults, MaskNoise, draw_faults
from raybody.capture.phone.outfit import Wardrobe
from raybody.capture.phone.pose import Poser, draw_poses
from raybody.silhouette.camera import Cameras
from raybody.silhouette.outline import Outlines, trace
from raybody.silhouette.renderer import Renderer

FRAMED_VERTICES = 300  # enough to find a body's extent
SHORTEST_OUTLINE = 2  # of the mask's height: anything less has come apart
LIMBS = [number for number, name in enumerate(JOINTS) if name.endswith(("hip", "knee", "ankle"))]


class Phone(Capture):
    advice = "Narrow the ranges under phone, or raise capture.height"

    def __init__(self, settings: PhoneSettings, template: Template, renderer: Renderer) -> None:
        super().__init__(renderer)
        mean, faces, rig = template.shape.mean, template.shape.faces, template.rig
        self._settings, self._wardrobe = settings, Wardrobe(mean, faces, rig)
        self._fields = self._wardrobe.fields.reshape(len(self._wardrobe.fields), -1).T.copy()
        self._pose = Poser(mean, rig)
        self._mask_noise = MaskNoise(renderer.width, renderer.height)

    def draw(self, heights: np.ndarray, random: np.random.Generator) -> Columns:
        settings, chance = self._settings, Chance(random, len(heights))
        front, side = (self._draw_view(chance, shows_hands=view == "front") for view in VIEWS)
        same = chance.happens(settings.same_setting)
        for name, columns in ("camera", slice(None)), ("pose_degrees", LIMBS), ("faults", slice(3)):
            side[name][:, columns] += 0.9 * (same * (front[name] - side[name])[:, columns].T).T
        views = zip(VIEWS, (front, side), strict=True)
        return {
            **{f"{view}_{name}": part.reshape(len(heights), -1) for view, own in views for name, part in own.items()},
            "outfit_m": self._wardrobe.draw(settings, chance),
            "height_error_cm": chance.normal(settings.height_error_cm),
        }

    def outlines(self, vertices: Any, heights: np.ndarray, drawn: Columns) -> Iterator[Outlines]:
        for masks in self.masks(vertices, heights, drawn):
            outlines = trace(masks, self.renderer.width, self.renderer.height)
            outlines.lengths[outlines.lengths < [SHORTEST_OUTLINE * 0.8 * len(mask) for mask in masks]] = 0
            yield outlines

    def masks(self, vertices: Any, heights: np.ndarray, drawn: Columns) -> Iterator[list[np.ndarray]]:
        renderer = self.renderer
        dressed = (self._fields @ drawn["outfit_m"].T).reshape(-1, 3, len(heights))
        dressed += renderer.to_host(vertices).transpose(1, 2, 0)
        for view, toward_camera in VIEWS.items():
            angles = drawn[f"{view}_pose_degrees"].reshape(len(heights), -1, 3)
            posed = self._pose(dressed, angles, heights).transpose(2, 0, 1)
            cameras = _cameras(drawn[f"{view}_camera"], np.array(toward_camera), heights)
            points = posed[:, :: 1 + posed.shape[1] // FRAMED_VERTICES]
            cameras = cameras.framing(points, renderer.width / MARGIN, renderer.height / MARGIN)
            rendered = renderer.masks(renderer.to_device(posed), cameras)
            faults = (Faults(*row) for row in drawn[f"{view}_faults"].tolist())
            yield list(map(self._mask_noise, rendered, faults, heights.tolist(), strict=True))

    def _draw_view(self, chance: Chance, *, shows_hands: bool) -> Columns:
        settings = self._settings
        near, far = settings.distance_m
        camera = [
            1 / chance.within((1 / far, 1 / near), 1.5),  # perspective goes by the inverse
            chance.within(settings.camera_height_m, 3),
            chance.within(settings.tilt_degrees, 6),
            chance.within(settings.roll_degrees, 4),
            chance.within(settings.tilt_degrees, 6) / 2,
        ]
        return {
            "camera": np.column_stack(camera),
            "pose_degrees": draw_poses(settings, chance),
            "faults": draw_faults(settings, chance, shows_hands=shows_hands),
        }


def _cameras(drawn: np.ndarray, toward_camera: np.ndarray, heights: np.ndarray) -> Cameras:
    """Each row is a distance and a height; then the tilt, the roll and the pan away from the body's middle."""
    positions = drawn[:, :1] * toward_camera + drawn[:, 1:2] * [0, 1, 0]
    aimed = Cameras.looking_at(heights[:, None] * np.array([0, 0.5, 0]), positions, np.ones(len(heights)))
    turns = Rotation.from_euler("xzy", drawn[:, 2:], degrees=True).inv().as_matrix()
    return Cameras(positions, turns @ aimed.axes, aimed.focal_lengths, aimed.shifts)
