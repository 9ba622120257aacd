"""Training curves, for TensorBoard."""

import tempfile
from pathlib import Path

from raybody.runtime.artifact import Json

EVENTS_FILE = "tensorboard/events.out.tfevents.raybody"


def as_events(curve: list[Json]) -> bytes:
    """The whole curve each time, so that a resumed run shows no step twice."""
    from tensorboardX import SummaryWriter

    with tempfile.TemporaryDirectory() as folder:
        with SummaryWriter(folder) as writer:
            for point in curve:
                for name in sorted(point.keys() - {"step", "time"}):
                    writer.add_scalar(name, point[name], point["step"], point["time"])
        return next(Path(folder).iterdir()).read_bytes()
