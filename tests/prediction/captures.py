"""Test people in good and spoiled captures. These edits are not those that the check was trained on."""

import cv2
import numpy as np

from raybody.anatomy.rig import JOINTS
from raybody.bodies.space import HeldOut
from raybody.bodies.template import Template
from raybody.capture.phone import PhoneSettings
from raybody.capture.phone.capture import Phone
from raybody.runtime.artifact import Artifact
from raybody.silhouette.kernel import KernelRenderer

CAREFUL = PhoneSettings(cut=0, loose_clothes=0, skirts=0, bites=0, distance_m=(2, 3), arms_degrees=(18, 40))


class Subjects:
    def __init__(self, space):
        template, people = Template.read(Artifact.open(space)), HeldOut.read(Artifact.open(space), "test")
        self._phone = Phone(CAREFUL, template, KernelRenderer(template.shape.faces, 600, 600))
        self._vertices, self._heights = people.vertices[:32], people.heights[:32]
        self.centimetres, self.weights = (100 * self._heights).tolist(), people.weights[:32]
        self.bulk, self.measurements = self.weights / self._heights**3, people.measurements[:32]

    def photographed(self, seed=0, turns=()):
        """Each turn is a view, a joint, a way and degrees."""
        drawn = self._phone.draw(self._heights, np.random.default_rng(seed))
        for view, joint, way, degrees in turns:
            drawn[f"{view}_pose_degrees"][:, 3 * JOINTS.index(joint) + way] = degrees
        return list(zip(*self._phone.masks(self._vertices, self._heights, drawn), strict=True))


def rows_of(mask, top, bottom):
    return slice(int(top * len(mask)), int(bottom * len(mask)))


def in_a_coat(mask):
    coated = np.pad(mask, ((0, 0), (30, 30)))
    rows = rows_of(mask, 0.19, 0.7)
    closed = cv2.morphologyEx(coated[rows], cv2.MORPH_CLOSE, np.ones((41, 41), np.uint8))
    coated[rows] = cv2.dilate(closed, np.ones((1, 17), np.uint8))
    return coated


def with_a_rucksack(side):
    packed = np.pad(side, ((0, 0), (80, 12)))
    rows = rows_of(side, 0.22, 0.44)
    back = packed[rows].any(axis=0).argmax()
    packed[rows, back - 45 : back + 20] = 255
    return packed


def widened(mask, factor):
    return cv2.resize(mask, None, fx=factor, fy=1, interpolation=cv2.INTER_NEAREST)


def on_a_wet_floor(mask):
    standing = mask[: np.flatnonzero(mask.any(axis=1))[-1]]
    return np.pad(np.vstack([standing, standing[:-100:-1]]), 9)
