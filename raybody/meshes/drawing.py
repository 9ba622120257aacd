"""Shaded pictures of bodies, with named lines and dots on them."""

import io
from collections.abc import Mapping, Sequence

import numba
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from raybody.meshes.axes import turning
from raybody.meshes.geometry import unit, vertex_normals

FINER = 2  # drawn at this scale, then reduced, for smooth edges
SKIN = np.array([222, 210, 198])
LIGHT = unit(np.array([-0.4, 0.45, 1]))
TAPES = (200, 40, 60), (20, 110, 60), (30, 80, 190), (190, 100, 0), (130, 50, 160)
BONE, SILHOUETTE, OUTLINE = (20, 80, 170), (50, 55, 65), (0, 200, 220)
LETTERS = 13 * FINER

type Lines = Sequence[np.ndarray]  # each is (points, 3)


def draw_body(
    body: np.ndarray,
    faces: np.ndarray,
    degrees: float = 0,
    *,
    pixels: int = 600,
    colours: np.ndarray | None = None,
    tapes: Mapping[str, Lines] | None = None,
    bones: Lines = (),
    title: str = "",
) -> Image.Image:
    """The body turned toward the picture's right. `colours` are (vertices, 3) bytes. Each tape is named beside it."""
    rotation, tapes = turning(np.radians(degrees)).T, tapes or {}
    turned = (body @ rotation).astype(np.float64)
    canvas = _Canvas(turned, pixels, title, list(tapes))
    light = 0.42 + 0.58 * (vertex_normals(turned, faces) @ LIGHT).clip(0)
    shades = (SKIN if colours is None else colours) * light[:, None]
    canvas.image.paste(
        Image.fromarray(_shaded(np.array(canvas.image), canvas.place(turned), turned[:, 2].copy(), faces, shades))
    )
    canvas.draw_tapes({name: [canvas.place(line @ rotation) for line in lines] for name, lines in tapes.items()})
    for bone in (canvas.place(bone @ rotation) for bone in bones):
        canvas.pen.line(bone.ravel().tolist(), BONE, 2 * FINER)
        for joint in bone.tolist():
            canvas.pen.circle(joint, 4 * FINER, BONE)
    return canvas.image.reduce(FINER)


def draw_contour(
    contour: np.ndarray,
    title: str = "",
    pixels: int = 600,
    *,
    outline: np.ndarray | None = None,
    marks: Mapping[str, tuple[float, float]] | None = None,
) -> Image.Image:
    """Of (2, points), with another `outline` over it. Each of the `marks` boxes a band, in shares of its height."""
    canvas, boxes = _Canvas(contour.T, pixels, title, list(marks or {})), {}
    canvas.pen.polygon(canvas.place(contour.T).ravel().tolist(), SILHOUETTE)
    if outline is not None:
        canvas.pen.line(
            canvas.place(np.vstack([outline.T, outline.T[:1]])).ravel().tolist(), OUTLINE, 2 * FINER, "curve"
        )
    (left, low), (right, high) = contour.min(axis=1), contour.max(axis=1)
    for number, (name, band) in enumerate((marks or {}).items()):
        bottom, top = low + np.array(band) * (high - low)
        box = np.array([[left, top], [right, top], [right, bottom], [left, bottom], [left, top]])
        boxes[name] = [canvas.place(box + 0.008 * (1 + number) * np.sign(box - box[:4].mean(axis=0)))]
    canvas.draw_tapes(boxes)
    return canvas.image.reduce(FINER)


def as_png(rows: Sequence[Sequence[Image.Image]]) -> bytes:
    """Pictures side by side, row under row."""
    widths = [sum(picture.width for picture in row) for row in rows]
    sheet, top = Image.new("RGB", (max(widths), sum(row[0].height for row in rows)), "white"), 0
    for row, width in zip(rows, widths, strict=True):
        left = (sheet.width - width) // 2
        for picture in row:
            sheet.paste(picture, (left, top))
            left += picture.width
        top += row[0].height
    file = io.BytesIO()
    sheet.save(file, "png", compress_level=3)
    return file.getvalue()


class _Canvas:
    """A picture that some points fill, with room for names on its right."""

    def __init__(self, points: np.ndarray, pixels: int, title: str, names: Sequence[str] = ()) -> None:
        self._scale = 0.9 * FINER * pixels / np.ptp(points[:, 1])
        self._corner = np.array([points[:, 0].min(), points[:, 1].max()])
        self._margin = FINER * pixels * np.array([0.04, 0.07])
        self._width = int(self._scale * np.ptp(points[:, 0]) + 2 * self._margin[0])
        self._font = ImageFont.load_default(LETTERS)
        room = max((int(self._font.getlength(name)) + LETTERS for name in names), default=0)
        self.image = Image.new("RGB", (self._width + room, FINER * pixels), "white")
        self.pen = ImageDraw.Draw(self.image)
        self.pen.text((self._width / 2, 0.01 * self.image.height), title, "black", self._font, anchor="ma")

    def place(self, points: np.ndarray) -> np.ndarray:
        return (points[:, :2] - self._corner) * [self._scale, -self._scale] + self._margin

    def draw_tapes(self, tapes: Mapping[str, Lines]) -> None:
        """A thin line leads from each tape to its name. The names keep the order of their tapes' heights."""
        from scipy.optimize import isotonic_regression

        marks = {name: _middle_of_right_edge(lines) for name, lines in tapes.items()}
        names = sorted(marks, key=lambda name: marks[name][1])
        step = min(1.2 * LETTERS, 0.9 * self.image.height / max(len(names), 1))
        steps = step * np.arange(len(names))
        starts = isotonic_regression([marks[name][1] for name in names] - steps).x if names else steps
        rows = starts.clip(LETTERS, self.image.height - step * len(names)) + steps
        for number, (name, row) in enumerate(zip(names, rows.tolist(), strict=True)):
            colour = TAPES[number % len(TAPES)]
            for line in tapes[name]:
                self.pen.line(line.ravel().tolist(), colour, 2 * FINER, "curve")
            self.pen.line([*marks[name], self._width - LETTERS / 4, row], colour, 1)
            self.pen.text((self._width, row), name, colour, self._font, anchor="lm")


def _middle_of_right_edge(lines: Lines) -> list[float]:
    line = max(lines, key=lambda line: line[:, 0].max())
    width, height = np.ptp(line, axis=0)
    middle = (line[(len(line) - 1) // 2] + line[len(line) // 2]) / 2
    return (line[line[:, 0].argmax()] if width > height else middle).tolist()


@numba.njit(cache=True, nogil=True)
def _shaded(
    image: np.ndarray, places: np.ndarray, depths: np.ndarray, faces: np.ndarray, shades: np.ndarray
) -> np.ndarray:
    """Paints the triangles that face the viewer, and blends their corners' colours."""
    nearest = np.full(image.shape[:2], -np.inf)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, bx, by, cx, cy = places[a, 0], places[a, 1], places[b, 0], places[b, 1], places[c, 0], places[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if area >= 0:
            continue
        for y in range(int(min(ay, by, cy)), int(max(ay, by, cy)) + 1):
            for x in range(int(min(ax, bx, cx)), int(max(ax, bx, cx)) + 1):
                u = ((bx - x) * (cy - y) - (by - y) * (cx - x)) / area
                v = ((cx - x) * (ay - y) - (cy - y) * (ax - x)) / area
                w = 1 - u - v
                depth = u * depths[a] + v * depths[b] + w * depths[c]
                if min(u, v, w) > -1e-9 and depth > nearest[y, x]:
                    nearest[y, x] = depth
                    for band in range(3):
                        image[y, x, band] = u * shades[a, band] + v * shades[b, band] + w * shades[c, band]
    return image
