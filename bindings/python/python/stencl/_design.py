"""A design as a function of arrays."""

import itertools
import os
from collections.abc import Generator, Iterable, Mapping
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._ports import Argument, Array, Port, result, room, to_argument, to_input


def load(path: str | os.PathLike[str], device: str | None = None) -> "Design":
    """Loads a manifest that stands beside its source, a bitstream, or a folder with one of those.

    `device` is "gpu", "cpu", "fpga", "intel-emu", or part of a device's name. Without it, the
    file decides.
    """
    os.stat(path)  # Python's own error for a missing file says more than an OSError.
    return Design(_native.Design(path, device))


class Design:
    """A design on a device, from `load`.

    Each call is the next frame of a video, so a `Previous` finds what the call before has left.
    """

    name: str
    device: str
    inputs: Mapping[str, Port]
    outputs: Mapping[str, Port]
    arguments: Mapping[str, Argument]

    def __init__(self, native: _native.Design) -> None:
        self._native, self._required = native, native.required()
        self.name, self.device = native.name, native.device
        self.inputs, self.outputs = (
            MappingProxyType({p["name"]: Port._of(p) for p in native.ports(is_input)})
            for is_input in (True, False)
        )
        self.arguments = MappingProxyType(
            {a["name"]: Argument._of(a) for a in native.arguments()}
        )

    def __repr__(self) -> str:
        return f"<stencl.Design {self.name} on {self.device}>"

    def __call__(
        self, frame: ArrayLike | None = None, /, **values: ArrayLike
    ) -> dict[str, Array]:
        """Runs the design on inputs and arguments by name, and gives a new array for each output.

        `frame` is the array for the one input that is not among `values`.
        """
        if frame is not None:
            values[self._unnamed(values, "give the inputs by name")] = frame
        return self.into({}, **values)

    def into(
        self, outputs: Mapping[str, Array], /, **values: ArrayLike
    ) -> dict[str, Array]:
        """As a call, but the ports in `outputs` are written to those arrays."""
        run = self._prepare(values)
        self._check_outputs(outputs)
        rooms = {
            name: room(port, run.shape(name), outputs.get(name))
            for name, port in self.outputs.items()
        }
        # A buffer needs at least one axis, which a reduction lacks.
        entries = run.finish({n: a if a.ndim else a[None] for n, a in rooms.items()})
        return {
            name: result(port, rooms[name], entries.get(name), outputs.get(name))
            for name, port in self.outputs.items()
        }

    def stream(
        self,
        frames: Iterable[ArrayLike | Mapping[str, ArrayLike]],
        /,
        **values: ArrayLike,
    ) -> Generator[dict[str, Array], None, None]:
        """Runs a video of its own, and yields the outputs of each frame before it takes the next.

        A frame is the array for the one input that is not among `values`, or a mapping of inputs and
        arguments, which take the place of those in `values`.
        """
        video = self.fresh()
        for frame in frames:
            if not isinstance(frame, Mapping):
                frame = {self._unnamed(values, "each frame must be a mapping"): frame}
            yield video(**{**values, **frame})

    def fresh(self) -> "Design":
        """The same design at the start of another video. Nothing is compiled again."""
        return Design(self._native.fresh())

    def _unnamed(self, values: Mapping[str, ArrayLike], remedy: str) -> str:
        left = [name for name in self.inputs if name not in values]
        if len(left) != 1:
            raise TypeError(
                f"{remedy}, since the inputs that are left are {_names(left)}"
            )
        return left[0]

    def _prepare(self, values: Mapping[str, ArrayLike]) -> _native.Run:
        inputs, arguments = {}, {}
        for name, value in values.items():
            if port := self.inputs.get(name):
                inputs[name] = to_input(port, value)
            elif argument := self.arguments.get(name):
                arguments[name] = to_argument(argument, value)
            else:
                known = _names([*self.inputs, *self.arguments])
                raise TypeError(
                    f"there is no input or argument `{name}`; the design has {known}"
                )
        for name in self._required:
            if name not in values:
                raise TypeError(f"`{name}` was not given")
        return _native.Run(self._native, inputs, arguments)

    def _check_outputs(self, outputs: Mapping[str, Array]) -> None:
        if isinstance(outputs, np.ndarray):
            raise TypeError(
                "`into` takes a mapping from the names of outputs to arrays"
            )
        for name in outputs:
            if name not in self.outputs:
                raise TypeError(
                    f"there is no output `{name}`; the design has {_names(self.outputs)}"
                )
        for first, second in itertools.combinations(outputs, 2):
            if np.shares_memory(outputs[first], outputs[second]):
                raise ValueError(f"the outputs `{first}` and `{second}` share memory")


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names) or "none"
