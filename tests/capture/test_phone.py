import numpy as np
import pytest
from scipy.spatial import KDTree

import raybody
from raybody.anatomy.rig import JOINTS, PARENTS
from raybody.bodies.template import Template
from raybody.capture.phone import PhoneSettings
from raybody.capture.phone.capture import Phone
from raybody.capture.phone.chance import Chance
from raybody.capture.phone.mask_noise import Faults, MaskNoise
from raybody.capture.phone.outfit import SKIRT, USUAL_HEIGHT, Wardrobe
from raybody.capture.phone.pose import Poser, draw_poses
from raybody.dataset.layout import Shard
from raybody.dataset.maker import ShardMaker
from raybody.dataset.schema import decode
from raybody.recipe.choices import CaptureSection
from raybody.runtime.artifact import Artifact
from raybody.silhouette.kernel import KernelRenderer
from tests.support import require_egl

CLEAN = Faults(*[0] * len(Faults._fields))


@pytest.fixture(scope="module")
def template(space):
    return Template.read(Artifact.open(space))


def rows_of(space, renderer="kernel", count=12, **overrides):
    maker = ShardMaker(raybody.load_recipe("phone", overrides), Artifact.open(space), renderer)
    return decode(maker.make(Shard("train", 0, 0, count))[0], 0, count, ["chest", "waist", "hip"])


def test_a_pose_keeps_the_bones_lengths_and_gives_the_arms_their_angle(template):
    rig, mean, count = template.rig, template.shape.mean, 16
    angles = draw_poses(PhoneSettings(), Chance(np.random.default_rng(0), count))
    angles[:2] = 0
    angles[0, JOINTS.index("left_shoulder"), 1] = 70
    posed = Poser(mean, rig)(np.repeat(mean[..., None], count, axis=2), angles, np.ones(count)).transpose(2, 0, 1)
    before, after = (dict(zip(JOINTS, np.moveaxis(rig.anchors @ body, -2, 0), strict=True)) for body in (mean, posed))
    for child, parent in PARENTS.items():
        lengths = [np.linalg.norm(joints[child] - joints[parent], axis=-1) for joints in (before, after)]
        assert np.abs(lengths[1] - lengths[0]).max() < 0.012, child
    outward, up, _ = (after["left_wrist"] - after["left_elbow"]).T
    wide, hanging = np.degrees(np.arctan2(outward, -up))[:2]
    assert wide == pytest.approx(70, abs=1) and 2 < hanging < 15  # the hip stops it


def test_every_key_changes_what_is_drawn(template):
    renderer = KernelRenderer(template.shape.faces, 64, 64)

    def drawn(settings):
        return Phone(settings, template, renderer).draw(np.full(1000, 1.7), np.random.default_rng(0))

    usual = drawn(PhoneSettings())
    for key, value in PhoneSettings().model_dump(exclude=set(CaptureSection.model_fields)).items():
        other = drawn(PhoneSettings(**{key: (value[0], value[1] / 2) if isinstance(value, tuple) else value / 2}))
        assert any(not np.array_equal(other[name], usual[name]) for name in usual), key
    assert 1.35 <= usual["front_camera"][:, 0].min() < 1.5 and 3.7 < usual["front_camera"][:, 0].max() <= 4.5


@pytest.mark.parametrize("stance", [0, 8])
def test_a_skirt_hangs_straight_from_the_hips_and_hides_the_gap_between_the_legs(template, stance):
    mean, wardrobe = template.shape.mean, Wardrobe(template.shape.mean, template.shape.faces, template.rig)
    dressed = mean + SKIRT / USUAL_HEIGHT * wardrobe.fields[wardrobe.names.index("long_skirt")]
    angles = np.zeros((1, len(JOINTS), 3))
    angles[0, [JOINTS.index("left_hip"), JOINTS.index("right_hip")], 1] = stance, -stance
    posed = Poser(mean, template.rig)(dressed[..., None], angles, np.ones(1))[..., 0]
    on_trunk = template.rig.share("shoulder", "elbow", "wrist") < 0.5
    hips = np.ptp(posed[on_trunk & (np.abs(mean[:, 1] - 0.51) < 0.01)], axis=0)[::2]
    for level in (0.35, 0.39, 0.43):
        ring = on_trunk & (np.abs(mean[:, 1] - level) < 0.012)
        assert (np.ptp(posed[ring], axis=0)[::2] > 0.92 * hips).all()
        assert posed[ring & (mean[:, 0] > 0), 0].min() < posed[ring & (mean[:, 0] < 0), 0].max()


@pytest.mark.parametrize("millimetres", [-4, -1, 0, 2, 5])
def test_an_edge_moves_by_parts_of_a_pixel(millimetres):
    y, x = np.mgrid[-220:220, -220:220]
    disc = (np.hypot(x, y) < 200).astype(np.uint8)
    area = np.count_nonzero(MaskNoise(440, 440)(disc, CLEAN._replace(thicker=millimetres / 1000), 1.6))
    assert 4 * (np.sqrt(area / np.pi) - 200) == pytest.approx(millimetres, abs=0.7)


def test_gaps_close_and_the_frame_cuts():
    legs, segment = np.ones((400, 100), np.uint8), MaskNoise(100, 400)
    legs[100:, 48:52] = 0
    assert segment(legs, CLEAN, 1.6)[300].sum() < segment(legs, CLEAN._replace(closed_gap=0.03), 1.6)[300].sum()
    assert segment(legs, CLEAN._replace(cut_below=0.16), 1.6).any(axis=1).sum() == 360


def test_the_labels_are_the_bare_bodys_and_the_stated_height_errs(space):
    dressed, bare = rows_of(space, count=200), rows_of(space, count=200, **{"capture.kind": "studio"})
    assert np.array_equal(dressed.measurements, bare.measurements)
    assert np.std(dressed.metadata.height - bare.metadata.height) == pytest.approx(0.008, rel=0.2)
    assert np.array_equal(dressed.contours, rows_of(space, count=200).contours)


@pytest.mark.parametrize("renderer", ["egl", "pyrender"])
def test_every_renderer_draws_the_same_photos(space, renderer):
    require_egl()
    ours, theirs = (rows_of(space, name, 6).contours.reshape(12, 2, -1).swapaxes(1, 2) for name in ("kernel", renderer))
    assert (
        np.median([KDTree(one).query(other)[0].mean() for one, other in zip(ours, theirs, strict=True)]) < 20
    )  # a pixel
