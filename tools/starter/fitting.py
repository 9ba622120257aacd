"""Changing a body as little and as smoothly as will give it a person's measurements."""

import numpy as np

from raybody.anatomy.rig import Rig, smoothstep
from tools.starter.anny_bodies import standing
from tools.starter.callipers import Callipers
from tools.starter.fields import flesh_fields, frame_fields, posture_fields
from tools.starter.survey import Survey

# How far a fitted figure may be from the survey's, in heights: about a measurer's own error, or less.
TOLERANCE = 0.001
TOLERANCES = {
    "wristcircumference": 0.0003,
    "buttockheight": 0.0015,
    "waistheightomphalion": 0.002,
    "weight": 0.00006,
    "chestdepth": 0.0009,
    "chestcircumference": 0.0007,
    "chestheight": 0.002,
    "axillaheight": 0.002,
    "thighcircumference": 0.0007,
    "hipbreadth": 0.0008,
    "waist": 0.002,
    "mid_thigh": 0.002,
    "knee": 0.002,
    "underbustdepth": 0.002,
}
SCATTER = 0.6  # of the fields, before the fit: what was not measured varies too
SUREST_BMI = 34  # few soldiers are heavier, so the girths that go with a greater weight are less sure
STEPS = 8
THIGHS_YIELD = 0.003  # of the height: how softly thighs that touch flatten each other


class Fitter:
    """A few Gauss-Newton steps toward the likeliest body, for a normal prior on the fields."""

    def __init__(self, mean: np.ndarray, faces: np.ndarray) -> None:
        self.callipers = Callipers(mean, faces)
        anatomy = self.callipers.anatomy
        rig = Rig.find(anatomy)
        flesh, frame = flesh_fields(anatomy, rig), frame_fields(anatomy, rig)
        self._fields = np.concatenate([flesh, frame])
        # Bones answer for heights and lengths, and flesh for the rest. Else a body would gain weight by a longer trunk.
        self._answers_for = (np.arange(len(self._fields)) >= len(flesh))[:, None] == self.callipers.is_of_frame
        self._postures = posture_fields(anatomy, rig)
        self._tolerances = np.array([TOLERANCES.get(column, TOLERANCE) for column in self.callipers.columns])
        self._sides = np.sign(mean[:, 0])
        on_leg = np.any(list(anatomy.legs.values()), axis=0) & (np.abs(mean[:, 0]) > 1e-3)
        self._on_leg = (on_leg * smoothstep((anatomy.fork_height - mean[:, 1]) / 0.01)).astype(np.float32)

    def __call__(self, starts: np.ndarray, people: Survey, random: np.random.Generator) -> np.ndarray:
        """The people must be alike in sex and build, since they share the effects of the fields."""
        wanted = self.callipers.wanted(people)
        tolerances = self._tolerances.copy()
        tolerances[-1] *= 1 + max(0, np.mean(people.weights / people.heights**2) - SUREST_BMI)
        # A posture is drawn and kept. The fit would else bend the spine to gain a millimetre of girth.
        starts = starts + np.tensordot(
            random.standard_normal((len(people), len(self._postures)), np.float32), self._postures, 1
        )
        drawn = amounts = random.normal(0, SCATTER, (len(people), len(self._fields)))
        for step in range(STEPS):
            bodies = self._bodies(starts, amounts)
            if step in (0, 2):
                effects = self._effects(starts.mean(axis=0), amounts.mean(axis=0))
                gain = np.linalg.solve(effects.T @ effects + np.diag(tolerances**2), effects.T)
            amounts = drawn + (wanted - self.callipers(bodies) + (amounts - drawn) @ effects) @ gain
        return self._bodies(starts, amounts)

    def _effects(self, start: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """(fields, measurements)."""
        nudges = 0.5 * np.eye(len(amounts))
        more, less = (self.callipers(self._bodies(start, amounts + sign * nudges)) for sign in (1, -1))
        return (more - less) * self._answers_for

    def _bodies(self, starts: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        bodies = starts + np.tensordot(amounts.astype(np.float32), self._fields, 1)
        outward = bodies[..., 0] * self._sides
        bodies[..., 0] += self._on_leg * self._sides * THIGHS_YIELD * np.logaddexp(0, -outward / THIGHS_YIELD)
        return standing(bodies)
