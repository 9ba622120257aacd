"""Finding the EGL device that a worker may use. EGL numbers its devices itself, whatever CUDA is shown."""

import ctypes
import os
from dataclasses import dataclass

from raybody.silhouette.renderer import RendererUnavailable

EGL_EXTENSIONS = 0x3055
EGL_CUDA_DEVICE_NV = 0x323A
MAX_DEVICES = 64

INSTALL = "On Debian or Ubuntu: apt-get install libegl1 libgl1 libegl-mesa0 libgl1-mesa-dri."
EXPOSE_GPU = (
    "In a container, set NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics and install libegl1 with "
    "NVIDIA's vendor file; or set dataset.gpus=0."
)


@dataclass(frozen=True)
class Device:
    index: int
    cuda_number: int | None
    is_software: bool


def device_index(*, gpu: bool) -> int:
    os.environ.setdefault("LP_NUM_THREADS", "0")  # a worker has one core, where Mesa's threads only compete
    return choose(_devices(), os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0] if gpu else None)


def choose(devices: list[Device], given_gpu: str | None) -> int:
    """The GPU that Ray gave this worker; without one, software, so as not to draw on someone else's."""
    if given_gpu is None:
        for device in devices:
            if device.is_software:
                return device.index
        raise RendererUnavailable(f"EGL has no software renderer here. {INSTALL}")
    gpus = [device for device in devices if device.cuda_number is not None]
    # A driver that honours CUDA_VISIBLE_DEVICES numbers only the given GPU, as 0. Others number them all.
    matches = gpus if len(gpus) == 1 else [device for device in gpus if str(device.cuda_number) == given_gpu]
    if not matches:
        raise RendererUnavailable(f"EGL cannot see GPU {given_gpu}, and would draw in software. {EXPOSE_GPU}")
    return matches[0].index


def _devices() -> list[Device]:
    try:
        egl = ctypes.CDLL("libEGL.so.1")
    except OSError:
        raise RendererUnavailable(f"libEGL is not installed. {INSTALL}") from None
    pointer, number = ctypes.c_void_p, ctypes.c_int
    egl.eglGetProcAddress.restype = pointer
    addresses = [egl.eglGetProcAddress(b"eglQueryDevice" + end) for end in (b"sEXT", b"AttribEXT", b"StringEXT")]
    if not all(addresses):
        raise RendererUnavailable(f"EGL has no driver here. {INSTALL}")
    query_all = ctypes.CFUNCTYPE(number, number, pointer, pointer)(addresses[0])
    query_attribute = ctypes.CFUNCTYPE(number, pointer, number, pointer)(addresses[1])
    query_text = ctypes.CFUNCTYPE(ctypes.c_char_p, pointer, number)(addresses[2])

    handles, count = (pointer * MAX_DEVICES)(), number()
    query_all(MAX_DEVICES, handles, ctypes.byref(count))
    devices = []
    for index, handle in enumerate(handles[: count.value]):
        extensions, cuda = query_text(handle, EGL_EXTENSIONS) or b"", ctypes.c_ssize_t(-1)
        is_cuda = b"EGL_NV_device_cuda" in extensions and query_attribute(
            handle, EGL_CUDA_DEVICE_NV, ctypes.byref(cuda)
        )
        devices.append(Device(index, cuda.value if is_cuda else None, b"EGL_MESA_device_software" in extensions))
    return devices
