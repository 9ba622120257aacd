"""The `egl` renderer: headless OpenGL, with a batch of views stacked in one 8-bit image."""

import moderngl
import numpy as np

from raybody.silhouette.camera import Cameras
from raybody.silhouette.edges import Edges
from raybody.silhouette.egl_devices import INSTALL, device_index
from raybody.silhouette.renderer import Renderer, RendererUnavailable

VERTEX_SHADER = """
#version 330
uniform mat3x4 projection;
uniform vec2 size;
in vec3 position;
void main() {
    vec3 image = vec4(position, 1) * projection;
    // The top row goes to the bottom, where OpenGL starts to read. The near plane is at 1 cm.
    gl_Position = vec4(2 * image.xy / size - image.z, image.z / 2 - 0.015, image.z);
}
"""
FRAGMENT_SHADER = """
#version 330
out float covered;
void main() { covered = 1; }
"""


class EglRenderer(Renderer):
    def __init__(self, faces: np.ndarray, width: int, height: int, *, gpu: bool = False) -> None:
        super().__init__(faces, width, height)
        where = {
            "backend": "egl",
            "device_index": device_index(gpu=gpu),
            "libgl": "libGL.so.1",
            "libegl": "libEGL.so.1",
        }
        try:
            self._context = context = moderngl.create_context(330, standalone=True, **where)  # type: ignore[arg-type]
        except Exception as error:  # glcontext raises nothing narrower
            raise RendererUnavailable(f"Cannot make an EGL context: {error}. {INSTALL}") from None
        self.device = context.info["GL_RENDERER"]
        self.batch = min(32, context.info["GL_MAX_RENDERBUFFER_SIZE"] // height)
        self._target = context.framebuffer(context.renderbuffer((width, height * self.batch), components=1))
        self._program = context.program(VERTEX_SHADER, FRAGMENT_SHADER)
        self._program["size"] = width, height
        self._vertices = context.buffer(reserve=12, dynamic=True)
        self._indices = context.buffer(faces.astype(np.uint32))
        self._mesh = context.vertex_array(self._program, [(self._vertices, "3f", "position")], self._indices)
        if Edges.of(faces).is_closed:
            context.enable(moderngl.CULL_FACE)  # either side alone covers the silhouette

    def masks(self, vertices: np.ndarray, cameras: Cameras) -> np.ndarray:
        masks = np.empty((len(vertices), self.height, self.width), np.uint8)
        drawn = 0, 0, self.width, self.height * len(vertices)
        position = self._program["position"].location  # type: ignore[union-attr]
        with self._context:
            self._vertices.orphan(4 * vertices.size)
            self._vertices.write(np.ascontiguousarray(vertices, np.float32))
            self._target.use()
            self._target.clear()
            for view, projection in enumerate(cameras.projections(self.width, self.height)):
                self._target.viewport = 0, view * self.height, self.width, self.height
                self._program["projection"].write(projection)  # type: ignore[union-attr]
                self._mesh.bind(position, "f", self._vertices, "3f", offset=4 * view * vertices[0].size, stride=12)
                self._mesh.render(vertices=self.faces.size)
            self._target.read_into(masks, viewport=drawn, components=1)
        return masks
