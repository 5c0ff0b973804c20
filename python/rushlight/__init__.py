"""A fast, unbiased global illumination renderer.

>>> import rushlight
>>> rushlight.render(rushlight.load("model.glb")).save("model.png")
"""

from ._core import (
    Camera,
    Error,
    Frames,
    Instance,
    Material,
    Mesh,
    Picture,
    Renderer,
    Scene,
    Sky,
    __version__,
    load,
    read_picture,
    render,
)

__all__ = [
    "Camera",
    "Error",
    "Frames",
    "Instance",
    "Material",
    "Mesh",
    "Picture",
    "Renderer",
    "Scene",
    "Sky",
    "__version__",
    "load",
    "read_picture",
    "render",
]
