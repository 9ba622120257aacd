import numpy as np
import pytest
import trimesh

import raybody
from raybody.anatomy.landmarks import KNEE_ABOVE_HOLLOW, Anatomy
from raybody.anatomy.rig import JOINTS
from raybody.anatomy.surface import Surface
from raybody.anatomy.tailor import lay_tapes
from raybody.bodies.template import Template
from raybody.capture.phone.pose import FORWARD, SIDEWAYS, Poser
from raybody.runtime.artifact import Artifact
from tests.support import numbered_backward, people, with_arms_raised, write_obj


@pytest.fixture(scope="module")
def template(space):
    return Template.read(Artifact.open(space))


@pytest.fixture
def measure(tmp_path, template):
    def measured(body, **options):
        mesh = body, template.shape.faces
        write_obj(tmp_path / "body.obj", *(mesh if "space" in options else numbered_backward(*mesh)))
        result = raybody.measure(tmp_path / "body.obj", **options)
        return result | {name: own["cm"] for name, own in result["measurements"].items() if "cm" in own}

    return measured


def posed(template, body, **turns):
    """Each keyword is a kind of joint, with its degrees forward."""
    angles = np.zeros((1, len(JOINTS), 3))
    for number, name in enumerate(JOINTS):
        angles[0, number, FORWARD] = turns.get(name.rpartition("_")[2], 0)
    angles[0, [JOINTS.index("left_shoulder"), JOINTS.index("right_shoulder")], SIDEWAYS] = 30, -30
    return Poser(template.shape.mean, template.rig)(body[..., None].copy(), angles, np.full(1, 1.7))[..., 0]


def with_fists(rig, body):
    joints = rig.joints(body)
    from_wrist = body - np.where(body[:, :1] > 0, joints["left_wrist"], joints["right_wrist"])
    past_palm = (1 - 0.06 / np.linalg.norm(from_wrist, axis=1, keepdims=True)).clip(0)
    return body - 0.7 * rig.share("wrist")[:, None] * past_palm * from_wrist


@pytest.mark.slow
def test_an_arm_is_as_long_in_any_pose_and_with_a_fist(template, measure):
    misses = []  # (bodies, poses, 2)
    for body in 1.7 * template.shape.mean, *people()[0][:4]:
        raised, bent = with_arms_raised(body[None], template.rig, 62)[0], posed(template, body, elbow=-30)
        usual, *others = map(measure, (body, with_fists(template.rig, body), raised, bent))
        misses.append([[abs(other[name] - usual[name]) for name in ("arm_length", "wrist")] for other in others])
    assert (np.array([misses[0], np.mean(misses, axis=0)]) < [1, 0.4]).all() and np.max(misses) < 2


def test_holes_and_missing_hands_move_no_tape(template):
    mean, faces = template.shape.mean, template.shape.faces
    whole = Anatomy(Surface(mean, faces))
    is_gone = template.rig.share("wrist") > 0.5
    for name in ("left_bust_point", "right_underbust", "navel", "seat"):
        is_gone |= np.linalg.norm(mean - whole.surface.at(whole.marks[name]), axis=1) < 0.012
    holed = Anatomy(Surface(mean, faces[~is_gone[faces].any(axis=1)]))
    usual, found = (lay_tapes(anatomy).measure(mean[None])[0] for anatomy in (whole, holed))
    misses = dict(zip(template.measurements, 170 * np.abs(found - usual), strict=True))
    assert misses.pop("arm_length") < 3 and max(misses.values()) < 2, misses


def test_a_landmark_follows_its_feature_and_not_the_height(template):
    mean, faces = template.shape.mean, template.shape.faces
    usual = Anatomy(Surface(mean, faces))
    for name in ("left_bust_point", "left_neck_point", "seat", "crotch"):
        level = usual.height(name)
        raised = mean + 0.015 * np.exp(-0.5 * ((mean[:, 1:2] - level) / 0.06) ** 2) * [0, 1, 0]
        assert 0.006 < Anatomy(Surface(raised, faces)).height(name) - level < 0.02, name

    knee, centre = usual.height("left_knee"), usual.surface.at(usual.joints()["left_knee"])
    pinch = 0.15 * np.exp(-0.5 * ((mean[:, 1:2] - knee) / 0.015) ** 2) * (mean[:, :1] > 0)
    pinched = Anatomy(Surface(mean - pinch * (mean - centre) * [1, 0, 1], faces))
    assert pinched.height("left_knee") == pytest.approx(knee + KNEE_ABOVE_HOLLOW, abs=0.005)


def test_every_measurement_of_the_waist_starts_at_one_level(template):
    body, tapes = template.shape.mean, template.tapes.measurements
    level = tapes["waist"].tapes[0].curve(body)[0, 1]
    ends = {"back_length": [-1], "front_waist_length": [-1], "back_waist_length": [-1], "crotch_length": [0, -1]}
    ends |= {name: [0] for name in tapes if name.startswith(("waist_", "outside_leg", "crotch_depth"))}
    assert len(ends) == 14
    for name, points in ends.items():
        assert tapes[name].tapes[0].curve(body)[points, 1] == pytest.approx(level, abs=0.001), name


@pytest.mark.parametrize(
    ("turns", "fault"),
    [
        ({"hip": -20, "knee": 40, "ankle": -20}, "knee is bent"),
        ({"pelvis": 25, "hip": -70, "knee": 90, "ankle": -45}, "straight"),
        ({"waist": 25}, "trunk leans"),
    ],
)
@pytest.mark.parametrize("has_space", [False, True])
def test_a_body_that_does_not_stand_straight_is_refused(template, space, measure, turns, fault, has_space):
    how = {"space": space} if has_space else {}
    assert measure(posed(template, people()[0][0], hip=-4, knee=8, ankle=-4), **how)["warnings"] == []
    with pytest.raises(raybody.InputError, match=fault):
        measure(posed(template, people()[0][0], **turns), **how)


def test_a_space_of_crouching_people_is_refused(template, tmp_path):
    crouching = [posed(template, body, hip=-20, knee=40, ankle=-20) for body in people()[0][:8]]
    np.savez(tmp_path / "people.npz", vertices=crouching, faces=template.shape.faces)
    with pytest.raises(raybody.InputError, match="does not stand straight"):
        raybody.space(tmp_path / "people.npz", out=tmp_path / "space")
    assert not (tmp_path / "space").exists()


def test_ordinary_people_are_in_range_and_have_sloping_shoulders(space, measure):
    assert raybody.inspect(space)["warnings"] == []
    for body in people()[0][:6]:
        result = measure(body)
        assert result["warnings"] == [] and 8 < result["angles"]["shoulder_slope"]["degrees"] < 35


def up_the_forearms(template, body, share):
    """A point on the skin of each forearm."""
    joints = template.rig.joints(body)
    aims = {side: (1 - share) * joints[f"{side}_wrist"] + share * joints[f"{side}_elbow"] for side in ("left", "right")}
    return {f"{side}_wrist": np.linalg.norm(body - aim, axis=1).argmin() for side, aim in aims.items()}


def test_a_landmark_moves_to_a_point_in_the_files_own_axes_and_units(template, measure):
    body = people()[0][0]
    in_file = 1000 * body[:, [0, 2, 1]] * [1, -1, 1] + [300, 50, -70]
    vertices = up_the_forearms(template, body, 0.5)
    points = [f"bodies.landmarks.{name}={in_file[vertex].tolist()}" for name, vertex in vertices.items()]
    usual, moved = measure(in_file), measure(in_file, overrides=points)
    assert 9 < usual["arm_length"] - moved["arm_length"] < 16 and moved["chest"] == usual["chest"]
    assert {"arm_length", "wrist"} <= {warning.split()[0] for warning in moved["warnings"]}

    navel = np.abs(body - [0, body[:, 1].min() + usual["waist_height"] / 100 - 0.05, 0.3]).sum(axis=1).argmin()
    lower = measure(in_file, overrides={"bodies.landmarks": {"waist": in_file[navel].tolist()}})
    drop = usual["waist_height"] - lower["waist_height"]
    assert lower["waist_height"] == pytest.approx(100 * (body[navel, 1] - body[:, 1].min()), abs=0.1) and drop > 2
    assert usual["crotch_depth"] - lower["crotch_depth"] == pytest.approx(drop, abs=0.1)

    for point, message in (body[0], "not on the skin"), (in_file[vertices["right_wrist"]], "another part"):
        with pytest.raises(raybody.InputError, match=message):
            measure(in_file, overrides={"bodies.landmarks.left_wrist": point.tolist()})
    with pytest.raises(raybody.InputError, match="left_wrist"):
        measure(in_file, overrides={"bodies.landmarks.wrist": [0, 0, 0]})


def test_a_space_takes_points_from_its_mean_body_and_moves_the_joint_too(template, tmp_path):
    vertices, faces = people(12)
    np.savez(tmp_path / "people.npz", vertices=vertices, faces=faces)
    raybody.space(tmp_path / "people.npz", out=tmp_path / "found")
    mean = trimesh.load(tmp_path / "found/mean.obj", process=False).vertices
    points = {name: mean[vertex].tolist() for name, vertex in up_the_forearms(template, mean, 0.5).items()}
    result = raybody.space(tmp_path / "people.npz", out=tmp_path / "moved", overrides={"bodies.landmarks": points})
    assert any(warning.startswith("arm_length") for warning in result["warnings"])
    wrist = Template.read(Artifact.open(tmp_path / "moved")).rig.joints(mean)["left_wrist"]
    assert np.linalg.norm(wrist - points["left_wrist"]) < 0.05
    with pytest.raises(raybody.InputError, match=r"bodies\.landmarks"):
        raybody.space(tmp_path / "people.npz", out=tmp_path / "found", overrides={"bodies.landmarks": points})


def test_a_picture_has_room_for_the_names_of_its_tapes(measure, tmp_path):
    from PIL import Image

    widths = []
    for name in ("a", "a_much_longer_name_than_any_standard_one"):
        own = {"space.measurements": [{"name": name, "girth": "leg", "at": 0.14}]}
        measure(people()[0][0], picture=tmp_path / "tapes.png", overrides=own)
        with Image.open(tmp_path / "tapes.png") as picture:
            widths.append(picture.width)
    assert widths[1] > widths[0] + 100
