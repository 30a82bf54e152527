"""The form in which a sketch is stored with its run, and read back by this release or a later one."""

from typing import NamedTuple

import numpy as np

from falsum.search.strategies.auto.objective import MOMENTS

VERSION = 2  # raise it when a field changes its meaning, but not for a new field
FIRST_FIELDS = ("spreads", "stepwise", "moments", "channels")  # every digest has these
LARGEST = 1e30  # finite in single precision, in which digests are stored


class Sketch(NamedTuple):
    """What `auto` keeps of a trace."""

    spreads: np.ndarray  # [leaf]: the unit of its margin
    stepwise: np.ndarray  # [leaf]: nonzero if its margin moves in rare jumps
    moments: np.ndarray  # [part, moment]: values from the full trace
    channels: np.ndarray  # [channel, cell edge]: each leaf's decisive margin over the cell, then the signals
    # The later fields are empty in digests from before them.
    labels: np.ndarray = np.empty(0)  # [cell edge]: a number for the texts that outputs show
    instants: np.ndarray = np.empty(0)  # [part, moment]: the tick at which the moment's value is taken


def pack(sketch: Sketch) -> np.ndarray:
    """One record, which states its version and each field's name and shape."""
    fields = {"version": np.array(VERSION), **sketch._asdict()}
    digest = np.zeros((), [(name, np.float32, values.shape) for name, values in fields.items()])
    for name, values in fields.items():
        digest[name] = np.clip(values, -LARGEST, LARGEST)
    return digest


def unpack(digest: np.ndarray, leaves: int, parts: int, edges: int) -> Sketch | None:
    """None for a digest of an unknown version, or one that does not fit these sizes."""
    names = digest.dtype.names
    if names is None:
        return _from_version_1(digest, leaves, parts, edges)
    if not {"version", *FIRST_FIELDS} <= set(names) or digest["version"] != VERSION:
        return None
    sketch = Sketch(**{name: digest[name] for name in Sketch._fields if name in names})
    shapes = sketch.spreads.shape, sketch.moments.shape, sketch.channels.shape[1:]
    return sketch if shapes == ((leaves,), (parts, MOMENTS), (edges,)) else None


def _from_version_1(digest: np.ndarray, leaves: int, parts: int, edges: int) -> Sketch | None:
    """The same fields end to end, with nothing to say so."""
    spreads, stepwise, moments, channels = np.split(digest, np.cumsum([leaves, leaves, parts * MOMENTS]))
    if len(channels) < leaves * edges or len(channels) % edges:
        return None
    return Sketch(spreads, stepwise, moments.reshape(parts, MOMENTS), channels.reshape(-1, edges))
