"""Taking the measurements of ANSUR II on meshes of one topology."""

from collections.abc import Callable

import numpy as np

from raybody.anatomy.girths import MIDDLE, Girths
from raybody.anatomy.landmarks import CROTCH_ABOVE_FORK, SIDES, Anatomy
from raybody.anatomy.surface import Surface, X, Z
from raybody.anatomy.tailor import lay_tapes
from raybody.anatomy.tape import Girth, Measurement, Tape
from raybody.meshes.geometry import DENSITY, unit, volumes
from raybody.meshes.sections import Path
from tools.starter.survey import ESTIMATED, USUAL_BELLY, Survey

# Our tapes that the survey took too: its column, and our share of that. It took the arm's girths flexed.
TAPES = {
    "chest": ("chestcircumference", 1), "abdomen": ("waistcircumference", 1), "hip": ("buttockcircumference", 1),
    "thigh": ("thighcircumference", 1), "calf": ("calfcircumference", 1), "ankle": ("anklecircumference", 1),
    "heel": ("heelanklecircumference", 1), "neck": ("neckcircumference", 1), "head": ("headcircumference", 1),
    "wrist": ("wristcircumference", 1), "upper_arm": ("bicepscircumferenceflexed", 0.92),
    "forearm": ("forearmcircumferenceflexed", 0.95), "arm_length": ("sleeveoutseam", 1),
    "upper_arm_length": ("acromionradialelength", 1), "inside_leg": ("crotchheight", 1),
    "hip_height": ("buttockheight", 1),
}  # fmt: skip
HEIGHTS = {
    "cervicaleheight": "nape", "acromialheight": "shoulder_point", "axillaheight": "armpit",
    "chestheight": "bust_point", "kneeheightmidpatella": "knee",
}  # fmt: skip
# The survey marks the top of the armpit's fold, above the fork, and the acromion, above our shoulder point.
SHARES = dict(TAPES.values()) | {"axillaheight": 0.955, "acromialheight": 0.995}
# Callipers press into flesh. Without this much more, in heights, a section would have to be square to have its girth.
PRESSED = {
    "chestdepth": 0.006,
    "underbustdepth": 0.006,
    "waistbreadth": 0.006,
    "waistdepth": 0.006,
    "hipbreadth": 0.0095,
    "buttockdepth": 0.0095,
}
MALE_BUST_POINT = 0.98  # the survey marks where a chest reaches farthest forward, which is above a man's nipples
# The endings of the columns that bones decide, not flesh.
OF_FRAME = (
    "height", "length", "omphalion", "patella", "outseam", "biacromialbreadth", "horizontal",
    "headcircumference", "wristcircumference", "heelanklecircumference",
)  # fmt: skip
SOFT_BELLY = 0.05  # a large belly gives way more in front, and spreads to the sides
ABOVE_KNEECAP = 0.017

type Gauge = Callable[[np.ndarray], np.ndarray]  # from (bodies, vertices, 3) to (bodies,)


class Callipers:
    """For bodies of unit height that stand on the floor. The last figure is the root of the volume."""

    def __init__(self, mean: np.ndarray, faces: np.ndarray) -> None:
        self.anatomy = anatomy = Anatomy(Surface(mean, faces))
        self._faces, tapes, girths = faces, lay_tapes(anatomy).measurements, Girths(anatomy)
        lower_thigh, seat = anatomy.height("knee") + ABOVE_KNEECAP, anatomy.height("seat")
        surveyed: dict[str, Gauge] = {
            **{column: tapes[name].measure for name, (column, _) in TAPES.items()},
            "crotchheight": self._crotch(),
            "lowerthighcircumference": Measurement("", girths.leg(lower_thigh, lower_thigh, MIDDLE)).measure,
            **{column: _height(anatomy.anchor(name)) for column, name in HEIGHTS.items()},
            "waistheightomphalion": _height(girths.levels["abdomen"]),
            **self._breadths_and_depths(tapes["abdomen"].tapes[0], girths.trunk(seat, seat, MIDDLE)[0]),
            **self._limbs(),
        }
        estimated = {name: tapes[name].measure for name in ESTIMATED}
        self._gauges = surveyed | estimated | {"underbustdepth": _across(tapes["underbust"].tapes[0], Z)}
        self.surveyed = list(surveyed)  # the first of the columns
        self.is_of_frame = np.array([*(name.endswith(OF_FRAME) for name in self._gauges), False])
        self.columns = [*self._gauges, "weight"]

    def __call__(self, bodies: np.ndarray) -> np.ndarray:
        return np.column_stack(
            [*(gauge(bodies) for gauge in self._gauges.values()), volumes(bodies, self._faces) ** 0.5]
        )

    def wanted(self, people: Survey) -> np.ndarray:
        sizes = dict(people.sizes)
        sizes["chestheight"] = sizes["chestheight"] * np.where(people.sexes == "f", 1, MALE_BUST_POINT)
        belly = (sizes["waistcircumference"] / people.heights - USUAL_BELLY).clip(0)
        sizes["waistdepth"] = sizes["waistdepth"] + SOFT_BELLY * belly * people.heights
        sizes["waistbreadth"] = sizes["waistbreadth"] - SOFT_BELLY / 2 * belly * people.heights
        shares = [SHARES.get(name, 1) * sizes[name] / people.heights + PRESSED.get(name, 0) for name in self._gauges]
        return np.column_stack([*shares, np.sqrt(people.weights / DENSITY / people.heights**3)])

    def _breadths_and_depths(self, navel: Tape, seat: Tape) -> dict[str, Gauge]:
        anatomy = self.anatomy
        return {
            "biacromialbreadth": _extent(Path.of([anatomy.marks[f"{side}_shoulder_point"] for side in SIDES]), X),
            "chestdepth": _extent(anatomy.around_trunk(anatomy.height("bust_point")), Z),
            "waistbreadth": _across(navel, X),
            "waistdepth": _across(navel, Z),
            "hipbreadth": _across(seat, X),
            "buttockdepth": _across(seat, Z),
        }

    def _crotch(self) -> Gauge:
        """The lowest point of the midline. If only the landmark were raised, another point would take its place."""
        surface = self.anatomy.surface
        midline = surface.cut(
            np.abs(surface.vertices[:, 1] - self.anatomy.fork_height) < 0.04, surface.vertices[:, 0], 1e-4
        )
        return lambda bodies: midline.on(bodies)[..., 1].min(axis=1) + CROTCH_ABOVE_FORK

    def _limbs(self) -> dict[str, Gauge]:
        """On the left side."""
        surface, arm = self.anatomy.surface, self.anatomy.arms["left"]
        _, elbow, wrist = surface.at(np.stack(list(arm.joints.values())))
        fingertip = surface.vertex(surface.farthest(surface.vertices @ (wrist - elbow), arm.free))
        on_foot = np.flatnonzero(self.anatomy.legs["left"] & (surface.vertices[:, 1] < 0.03))
        foot = Path(on_foot[:, None], np.ones((len(on_foot), 1), np.float32))

        return {
            "handlength": _extent(Path.of([arm.joints["wrist"], fingertip]), unit(surface.at(fingertip) - wrist)),
            "footlength": _extent(foot, Z),
            "footbreadthhorizontal": _extent(foot, X),
        }


def _height(anchor: np.ndarray) -> Gauge:
    return lambda bodies: bodies[..., 1] @ anchor.astype(np.float32)


def _extent(path: Path, direction: np.ndarray) -> Gauge:
    return lambda bodies: np.ptp(path.on(bodies) @ direction, axis=1)


def _across(girth: Tape, direction: np.ndarray) -> Gauge:
    """The extent of a level girth's own cut."""
    assert isinstance(girth, Girth)

    def gauge(bodies: np.ndarray) -> np.ndarray:
        above = bodies[:, girth.edges, 1] - girth.path.on(bodies)[:, :1, 1:2]
        places = (bodies @ direction.astype(np.float32))[:, girth.edges]
        is_cut = (above[..., 0] > 0) != (above[..., 1] > 0)
        cuts = (places * np.abs(above[..., ::-1])).sum(axis=2) / np.abs(above).sum(axis=2).clip(1e-9)
        return cuts.max(axis=1, where=is_cut, initial=-1) - cuts.min(axis=1, where=is_cut, initial=1)

    return gauge
