"""The `pyrender` renderer: the plain, slow way that the others are checked against."""

import os
import sys
import types

import numpy as np

from raybody.silhouette.camera import Cameras
from raybody.silhouette.egl_devices import device_index
from raybody.silhouette.renderer import Renderer

_KEPT_ALIVE = []  # collecting a pyrender context ends the EGL display of the whole process


class PyrenderRenderer(Renderer):
    batch = 16

    def __init__(self, faces: np.ndarray, width: int, height: int, *, gpu: bool = False) -> None:
        super().__init__(faces, width, height)
        os.environ |= {"PYOPENGL_PLATFORM": "egl", "EGL_DEVICE_ID": str(device_index(gpu=gpu))}
        # pyrender imports its window, which needs X libraries that a headless machine lacks.
        sys.modules.setdefault("pyrender.viewer", types.SimpleNamespace(Viewer=None))  # type: ignore[arg-type]
        import pyrender
        from OpenGL import GL

        self._pyrender = pyrender
        self._offscreen = pyrender.OffscreenRenderer(width, height)
        _KEPT_ALIVE.append(self._offscreen)
        self.device = GL.glGetString(GL.GL_RENDERER).decode()

    def masks(self, vertices: np.ndarray, cameras: Cameras) -> np.ndarray:
        flags = (
            self._pyrender.RenderFlags.SEG | self._pyrender.RenderFlags.SKIP_CULL_FACES
        )  # SEG is not multisampled
        return np.stack(
            [self.draw(body, cameras, view, flags)[0][..., 0] for view, body in enumerate(vertices)]
        )

    def draw(self, body: np.ndarray, cameras: Cameras, view: int, flags: int) -> np.ndarray:
        """What pyrender returns for one body in a scene of its own."""
        pyrender = self._pyrender
        scene = pyrender.Scene(bg_color=(0, 0, 0))
        node = scene.add(pyrender.Mesh([pyrender.Primitive(body, indices=self.faces)]))
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = cameras.axes[view].T, cameras.positions[view]
        field_of_view = 2 * np.arctan(self.height / 2 / cameras.focal_lengths[view])
        scene.add(pyrender.PerspectiveCamera(field_of_view, znear=0.01), pose=pose)
        return self._offscreen.render(scene, flags, seg_node_map={node: np.array([255, 255, 255])})
