"""Hair, shoes and clothes, as fields of offsets from the skin. An outfit is an amount of each, in metres."""

from collections.abc import Iterator

import numpy as np

from raybody.anatomy.landmarks import SIDES
from raybody.anatomy.rig import ARM, Rig, smoothstep
from raybody.anatomy.surface import X, Y, Z
from raybody.capture.phone import PhoneSettings
from raybody.capture.phone.chance import Chance
from raybody.meshes.geometry import unit, vertex_normals

FOLDS = 24
SWAYS = 3, 4, 5, 7  # half waves from the soles to the crown
KNOTS = {"top_knot": (0, 1, -0.5), "bun": (0, 0.35, -1), "low_bun": (0, -0.35, -1), "quiff": (0, 1, 0.7)}
SKIRT = 0.1  # the amount of a skirt that is worn
USUAL_HEIGHT = 1.7
HEMS = {"short": 0.41, "long": 0.31}  # of skirts and shorts, as a share of the height

type Field = tuple[str, np.ndarray]


class Wardrobe:
    def __init__(self, mean: np.ndarray, faces: np.ndarray, rig: Rig) -> None:
        self._mean, self._rig, self._normals = mean, rig, vertex_normals(mean, faces)
        self._joints = rig.joints(mean)
        spine = (rig.anchors @ mean)[:5]
        self._from_spine = (mean - np.interp(mean[:, 1], spine[:, 1], spine[:, 2])[:, None] * Z) * (X + Z)
        named = dict([*self._hair(), *self._hands_and_feet(), *self._clothes(), *self._folds(), *self._muscles()])
        self.names, self.fields = list(named), np.array(list(named.values()), np.float32)

    def draw(self, settings: PhoneSettings, chance: Chance) -> np.ndarray:
        """(rows, fields)."""

        def sometimes(share: float, most: float, skew: float = 0.7) -> np.ndarray:
            return chance.happens(share) * chance.up_to(most, skew)

        def one_of(names: list[str], amounts: np.ndarray) -> dict[str, np.ndarray]:
            chosen = chance.random.integers(len(names), size=chance.rows)
            return {name: amounts * (chosen == number) for number, name in enumerate(names)}

        hair, loose, close = settings.hair_cm / 100, settings.loose_clothes_cm / 100, settings.close_clothes_cm / 100
        hairdo, usual = settings.hairdo_cm / 100, settings.features_cm / 100
        shoes, top = chance.happens(settings.shoes), sometimes(settings.loose_clothes, loose, 1.5)
        long_hair, folds = sometimes(settings.long_hair, 0.6 * hairdo), chance.up_to(3 * settings.folds_cm / 100, 2)
        amounts = {
            "scalp": chance.up_to(hair / 2, 1), "crown": chance.up_to(hair / 2, 1.5),
            "beard": sometimes(settings.beards, hair),
            "around_neck": long_hair, "down_back": long_hair * chance.up_to(1, 1),
            **one_of(list(KNOTS), sometimes(settings.tied_hair, hairdo)),
            "ponytail": sometimes(settings.tied_hair / 2, hairdo),
            "fists": sometimes(settings.fists, 0.08), "fingers": usual * chance.within((-3, 2)),
            "feet": chance.normal(usual) + usual * shoes, "uppers": shoes * chance.up_to(1.3 * usual, 0.5),
            "soles": shoes * chance.up_to(settings.soles_cm / 100, 0.8),
            "shrug": chance.normal(usual) - usual / 2, "shoulders": usual * chance.within((-2, 1)),
            "yoke": usual * chance.within((-1.6, 1)), "knees": usual * chance.within((-1.2, 0.7)),
            "bust": usual * chance.within((-1, 3)),
            "top": chance.up_to(close) + top / 3, "drape": top + sometimes(0.3, 2 * close),
            "hem": top * chance.up_to(1, 1), "sleeves": top * chance.up_to(0.8, 1),
            "long_sleeves": top * sometimes(0.4, 0.8), "leggings": chance.up_to(close),
            "waistband": chance.normal(close), "trousers": sometimes(settings.loose_clothes, loose, 1.5),
            **one_of([f"{hem}_shorts" for hem in HEMS], sometimes(settings.shorts, loose, 1.5)),
            "gusset": sometimes(0.6, settings.crotch_cm / 100),
            **{f"sway_{waves}": chance.normal(settings.sway_cm / 100) for waves in SWAYS},
            **{f"fold_{number}": chance.normal(folds) for number in range(FOLDS)},
        }  # fmt: skip
        for name, worn in one_of([f"{hem}_skirt" for hem in HEMS], chance.happens(settings.skirts)).items():
            amounts |= {name: SKIRT * worn, f"{name}_flare": worn * chance.up_to(3 * loose, 1)}
        return np.column_stack([amounts[name] for name in self.names]).astype(np.float32)

    def _between(self, low: float, high: float, edge: float = 0.006) -> np.ndarray:
        y = self._mean[:, 1:2]
        return smoothstep((y - low) / edge) * smoothstep((high - y) / edge)

    def _on(self, *joints: str) -> np.ndarray:
        return self._rig.share(*joints)[:, None]

    def _hair(self) -> Iterator[Field]:
        head, skull = self._on("head"), self._mean[self._mean[:, 1] > 0.93]
        outward = unit(self._mean - [0, 0.935, (skull[:, 2].min() + skull[:, 2].max()) / 2])

        def patch(direction: tuple[float, ...], reach: float) -> np.ndarray:
            return head * smoothstep((outward @ unit(np.array(direction)) - np.cos(reach)) / (0.3 * reach))[:, None]

        yield "scalp", patch((0, 0.8, -0.7), 1.5) * outward
        yield "crown", patch((0, 1, 0), 0.9) * Y
        yield "beard", patch((0, -1, 0.9), 0.5) * outward
        for name, direction in KNOTS.items():
            yield name, patch(direction, 0.5) * unit(np.array(direction))
        yield "ponytail", patch((0, 0, -1), 0.4) * np.array([0, -1.1, -0.9])
        around, behind = unit(self._from_spine), smoothstep(0.5 - 3 * unit(self._from_spine)[:, 2:])
        yield "around_neck", self._between(0.83, 0.925, 0.03) * behind * (1 - self._on(*ARM)) * around
        on_back = smoothstep(-3 * around[:, 2:] - 1) * smoothstep((0.06 - np.abs(self._mean[:, :1])) / 0.02)
        yield "down_back", self._between(0.76, 0.91, 0.03) * on_back * -Z

    def _hands_and_feet(self) -> Iterator[Field]:
        def from_own(kind: str) -> np.ndarray:
            left, right = (self._joints[f"{side}_{kind}"] for side in SIDES)
            return self._on(kind) * (self._mean - np.where(self._mean[:, :1] > 0, left, right))

        hands, feet = from_own("wrist"), from_own("ankle")
        yield "fists", -hands * np.linalg.norm(hands, axis=1, keepdims=True) / 0.1**2
        yield "fingers", hands * Z / 0.04
        yield "feet", feet * (X + Z) / 0.11
        yield "uppers", self._on("ankle") * self._normals
        yield "soles", self._between(-1, 0.015, 0.01) * -Y

    def _clothes(self) -> Iterator[Field]:
        normals, (x, y, _) = self._normals, self._mean.T[..., None]
        trunk, level = 1 - self._on(*ARM, "head"), normals * (X + Z)
        yield "shrug", (self._on(*ARM) + trunk * self._between(0.77, 1, 0.04) * (x / 0.12) ** 2).clip(0, 1) * Y
        yield "bust", trunk * self._between(0.69, 0.76, 0.025) * smoothstep((self._from_spine[:, 2:] - 0.05) / 0.02) * Y
        yield "top", trunk * self._between(0.55, 0.83) * normals
        yield "drape", trunk * self._between(0.56, 0.7, 0.035) * unit(self._from_spine)
        yield "hem", trunk * self._between(0.49, 0.57, 0.015) * unit(self._from_spine)
        upper_arms = self._on("shoulder") * smoothstep((0.11 - self._distance_from("shoulder")) / 0.01)
        yield "sleeves", upper_arms * normals
        yield "long_sleeves", (self._on("shoulder", "elbow") - upper_arms) * normals
        yield "leggings", trunk * self._between(0.3, 0.58) * level
        yield "waistband", trunk * self._between(0.56, 0.585, 0.01) * level
        between_legs = smoothstep((0.035 - np.abs(x)) / 0.02) * smoothstep(
            -3 * np.sign(x) * normals[:, :1] - 3 * normals[:, 1:2] - 1
        )
        yield "gusset", trunk * self._between(0.43, 0.5, 0.025) * between_legs * -(Y + 0.4 * np.sign(x) * X)
        for waves in SWAYS:
            yield f"sway_{waves}", (1 - self._on(*ARM)) * np.sin(waves * np.pi * y) * 4 / (1 + waves) * Z
        yield "trousers", trunk * self._between(0.05, 0.58) * (1.2 - 1.5 * y) * level
        for name, hem in HEMS.items():
            flare = trunk * self._between(hem, 0.58) * (0.58 - y) / (0.58 - hem)
            yield f"{name}_shorts", flare * level
            yield f"{name}_skirt", trunk * self._between(hem, 1) * self._to_skirt() / SKIRT
            yield f"{name}_skirt_flare", flare * unit(level)

    def _to_skirt(self) -> np.ndarray:
        """In metres. The skin of each leg goes out to a tube that hangs straight down from the hips."""
        mean, on_trunk = self._mean, self._rig.share(*ARM) < 0.5
        hips = mean[on_trunk & (np.abs(mean[:, 1] - self._joints["pelvis"][1]) < 0.03)]
        low, high = hips.min(axis=0), hips.max(axis=0)
        on_tube = (low + high) / 2 + unit(self._normals * (X + Z)) * (high - low) / 2
        side = np.sign(mean[:, 0])
        on_tube[:, 0] = side * np.maximum(side * on_tube[:, 0], -0.04)  # the two halves overlap in any stance
        return USUAL_HEIGHT * (on_tube - mean) * (X + Z) * smoothstep((0.485 - mean[:, 1:2]) / 0.035)

    def _muscles(self) -> Iterator[Field]:
        """People vary widely in these, so a model must not read the torso from them."""
        near = smoothstep((0.06 - self._distance_from("shoulder")) / 0.04)
        yield "shoulders", near * smoothstep((self._mean[:, 1:2] - 0.76) / 0.03) * self._normals
        level = (1 - self._on(*ARM, "head")) * self._normals * (X + Z)
        yield "yoke", self._between(0.765, 0.84, 0.025) * level
        yield "knees", self._between(0.25, 0.37, 0.06) * level

    def _distance_from(self, kind: str) -> np.ndarray:
        return np.min([np.linalg.norm(self._mean - self._joints[f"{side}_{kind}"], axis=1) for side in SIDES], 0)[
            :, None
        ]

    def _folds(self) -> Iterator[Field]:
        """Waves over the skin, of many lengths. They also keep a model from trusting its template's own details."""
        random = np.random.default_rng(0)
        for number in range(FOLDS):
            wave = random.normal(0, [25, 50, 25]) + 30 * Y
            heights = np.cos(self._mean @ wave + random.uniform(0, 2 * np.pi)) / np.sqrt(FOLDS / 2)
            yield f"fold_{number}", heights[:, None] * self._normals * (1 + self._on("head", "ankle"))
