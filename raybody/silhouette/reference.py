"""The `pyrender` renderer: the plain, slow way that the others are checked against."""

import os
import sys
import types
from typing import Any

import numpy as np

from raybody.silhouette.camera import Cameras
from raybody.silhouette.egl_devices import device_index
from raybody.silhouette.renderer import Renderer

_KEPT_ALIVE: list[Any] = []  # collecting a pyrender context ends the EGL display of the whole process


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
        self.offscreen = pyrender.OffscreenRenderer(width, height)
        _KEPT_ALIVE.append(self.offscreen)
        self.device = GL.glGetString(GL.GL_RENDERER).decode()

    def masks(self, vertices: np.ndarray, cameras: Cameras) -> np.ndarray:
        pyrender, masks = self._pyrender, []
        flags = pyrender.RenderFlags.SEG  # the one mode that is not multisampled
        faces = np.concatenate([self.faces, self.faces[:, ::-1]])  # it always culls, and a mesh may be open
        for view, body in enumerate(vertices):
            scene = pyrender.Scene(bg_color=(0, 0, 0))
            node = scene.add(pyrender.Mesh([pyrender.Primitive(body, indices=faces)]))
            camera, pose = self.camera(cameras, view)
            scene.add(camera, pose=pose)
            masks.append(self.offscreen.render(scene, flags, seg_node_map={node: np.full(3, 255)})[0][..., 0])
        return np.stack(masks)

    def camera(self, cameras: Cameras, view: int) -> tuple[Any, np.ndarray]:
        """pyrender's camera for a view, and its pose."""
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = cameras.axes[view].T, cameras.positions[view]
        focal, centre = cameras.focal_lengths[view], cameras.shifts[view] + [self.width / 2, self.height / 2]
        return self._pyrender.IntrinsicsCamera(focal, focal, *centre, znear=0.01, zfar=1000), pose
