"""Runs a stencl design on PYNQ, as its manifest says. It is the same for every design.

An array has the axes layer, row, column and channel, less those that its port does not have.
"""

from __future__ import annotations

import argparse
import json
import math
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

Json = dict[str, Any]
Array = NDArray[Any]
# What each buffer's name stands for.
Memory = dict[str, Any]

AS_FRAME = {"offset": 0, "divisor": 1, "factor": 1}
FLAT = {"columns": AS_FRAME, "rows": AS_FRAME, "layers": 1}
AXES = ["x", "y", "z"]
# The bits of a kernel's first register.
START, DONE = 1, 2
# A memory port may read a whole word of this many bytes at the end of a buffer.
WIDEST_WORD = 128
# What a report of each kind says if it is not 0.
FAILURES = {
    "sum": "the sum at {place} does not fit {type}",
    "rounds": "the `iterate_until` at {place} has not ended within its limit",
    "reach": "the `remap_within` at {place} was given a place beyond its reach",
}


class DesignError(Exception):
    """The design does not take what it was given, or its run has failed."""


class Design:
    """A design on the chip. Each call of `run` is the next frame of a video."""

    def __init__(self, manifest: Path, parameters: dict[str, list[str]]) -> None:
        self.manifest: Json = json.loads(manifest.read_text(encoding="utf-8"))
        self.parameters = parameters
        self.buffers: dict[str, Json] = {
            buffer["name"]: buffer for buffer in self.manifest["buffers"]
        }
        self.streams: dict[str, Json] = {
            port["buffer"]: port for port in self.manifest.get("streams", [])
        }
        self.feedback: list[Json] = self.manifest.get("feedback", [])
        self.overlay = _pynq().Overlay(str(manifest.with_suffix(".bit")))
        # One kernel's name has the hash of the source in it.
        if missing := parameters.keys() - self.overlay.ip_dict.keys():
            raise DesignError(
                f"the overlay has no kernel {min(missing)}; it was built from another source"
            )
        self.frame: list[int] = []
        self.values: dict[str, Array] = {}
        self.memory: Memory = {}
        self.frames = 0
        # The size of each input that the frame before has filled.
        self.kept: dict[str, list[int]] = {}

    def ports(self, role: str) -> dict[str, list[Json]]:
        """The inputs or the outputs, each with the buffers that hold its channels."""
        ports: dict[str, list[Json]] = {}
        for name, buffer in self.buffers.items():
            if buffer["role"] == role and all(
                name != end[role] for end in self.feedback
            ):
                ports.setdefault(buffer.get("plane_of", name), []).append(buffer)
        return ports

    def run(
        self,
        inputs: Mapping[str, ArrayLike],
        arguments: Mapping[str, Any] | None = None,
    ) -> dict[str, Array]:
        """Gives each output. A fixed-point number is the integer that counts its steps."""
        planes = self._split(inputs)
        self._measure(planes, dict(arguments or {}))
        self._allocate()
        for name, plane in planes.items():
            self._pixels(name)[...] = plane
        # The first frame has no predecessor, so it runs once more for each value that is primed.
        primed = [end for end in self.feedback if end.get("is_primed", True)]
        for _ in range(0 if self.frames else len(primed)):
            self._run_passes()
            self._hand_over(primed)
        self._run_passes()
        for name, buffer in self.buffers.items():
            if (total := buffer.get("overflow_of")) and self._pixels(name).any():
                raise DesignError(FAILURES[total.get("kind", "sum")].format(**total))
        self._hand_over(self.feedback)
        self.frames += 1
        return {
            port: self._join(port, buffers)
            for port, buffers in self.ports("output").items()
        }

    def _hand_over(self, feedback: list[Json]) -> None:
        for end in feedback:
            self._pixels(end["input"])[...] = self._pixels(end["output"])

    def _split(self, inputs: Mapping[str, ArrayLike]) -> dict[str, Array]:
        """An array of four axes for each input buffer."""
        ports = self.ports("input")
        planes: dict[str, Array] = {}
        if inputs.keys() != ports.keys():
            raise DesignError(
                f"the inputs are {', '.join(ports) or 'none'}, not {', '.join(inputs) or 'none'}"
            )
        for port, buffers in ports.items():
            array = _checked(port, inputs[port], buffers[0]["element"], buffers[0])
            channels = _channels(buffers)
            array = array[..., None] if channels == 1 else array
            if array.ndim > 4 or array.shape[-1:] != (channels,) or array.size == 0:
                raise DesignError(
                    f"`{port}` has {channels} channels, and the array's shape is {np.shape(inputs[port])}"
                )
            array = array.reshape((1,) * (4 - array.ndim) + array.shape)
            planes.update(
                zip(
                    (buffer["name"] for buffer in buffers),
                    np.split(array, len(buffers), axis=3),
                )
            )
        return planes

    def _measure(self, planes: dict[str, Array], given: dict[str, Any]) -> None:
        """Works out the frame's size and each argument."""
        arguments = self.manifest["arguments"]
        if unknown := given.keys() - {argument["name"] for argument in arguments}:
            raise DesignError(f"there is no argument `{min(unknown)}`")
        sizes = {name: list(plane.shape[2::-1]) for name, plane in planes.items()}
        frame = next(
            (
                size
                for name, size in sizes.items()
                if _sides(self.buffers[name])[:2] == [AS_FRAME, AS_FRAME]
            ),
            None,
        )
        for name, size in sizes.items():
            for side, length in zip(_sides(self.buffers[name]), size):
                if _is_argument(side):
                    given.setdefault(arguments[side["argument"]]["name"], length)
        self.frame = list(frame or [1, 1, 1])
        for argument in arguments:
            name, axes = (
                argument["name"],
                [AXES.index(axis) for axis in argument.get("sides", [])],
            )
            value = given.get(
                name, frame[axes[0]] if frame and axes else argument.get("default")
            )
            if value is None:
                raise DesignError(f"the argument `{name}` needs a value")
            self.values[name] = _checked(
                name, _number(name, value), argument["type"], argument
            )
            for axis in axes:
                self.frame[axis] = int(self.values[name])
        for name, size in sizes.items():
            if size != (wanted := self._size(self.buffers[name])):
                raise DesignError(
                    f"`{name}` is {_spelled(size)}, and has to be {_spelled(wanted)}"
                )
        for name, buffer in self.buffers.items():
            least = _lengths(buffer.get("least", {}))
            if any(np.less(self.frame, least)):
                raise DesignError(
                    f"`{name}` is {_spelled(self.frame)}, and its crops need {_spelled(least)}"
                )
        if baked := self.manifest.get("size"):
            wanted = _lengths(baked)
            if self.frame != wanted:
                raise DesignError(
                    f"the design is for frames of {_spelled(wanted)}, not {_spelled(self.frame)}"
                )
        for key, length in zip(["max_width", "max_height"], self.frame):
            if length > self.manifest.get(key, length):
                raise DesignError(
                    f"the design has {key} = {self.manifest[key]}, and the frame is {_spelled(self.frame)}"
                )

    def _length(self, side: int | Json, axis: int) -> int:
        if isinstance(side, int):
            return side
        if _is_argument(side):
            return int(
                self.values[self.manifest["arguments"][side["argument"]]["name"]]
            )
        return int(
            max(1, (self.frame[axis] + side["offset"]) // side["divisor"])
            * side["factor"]
        )

    def _size(self, owner: Json) -> list[int]:
        return [self._length(side, axis) for axis, side in enumerate(_sides(owner))]

    def _padded(self, owner: Json) -> list[int]:
        (columns, rows, layers), sides = self._size(owner), _sides(owner)
        if port := self.streams.get(owner.get("name", "")):
            return [_round_up(columns, port["vector"]), rows, layers]
        if isinstance(sides[0], int) or (_is_argument(sides[0]) and sides[1] == 1):
            return [columns, rows, layers]
        room = _round_up(
            rows, self.manifest.get("height_alignment", 1) if sides[2] == 1 else 1
        )
        return [_round_up(columns, self.manifest["row_alignment"]), room, layers]

    def _allocate(self) -> None:
        kept = {
            end["input"]: self._size(self.buffers[end["input"]])
            for end in self.feedback
        }
        if self.frames and kept != self.kept:
            raise DesignError(
                f"a frame of {_spelled(self.frame)} does not fit the image that the last has left"
            )
        self.kept = kept
        for name, buffer in self.buffers.items():
            elements = math.prod(self._padded(buffer)) * _channels([buffer])
            elements += sum(
                math.prod(self._size(spare)) * spare["channels"]
                for spare in buffer.get("spare", [])
            )
            length = elements * _dtype(buffer["element"]).itemsize
            if name not in self.streams:
                length = _round_up(length, 4 if self.streams else WIDEST_WORD)
            if name not in self.memory or self.memory[name].size != length:
                self.memory[name] = _pynq().allocate((length,), dtype="u1")
            if buffer["role"] == "input" and not (self.frames and name in kept):
                self.memory[name][:] = 0

    def _pixels(self, name: str) -> Array:
        """The part of a buffer that is not padding."""
        buffer = self.buffers[name]
        (columns, rows, _), shape = (
            self._size(buffer),
            [*reversed(self._padded(buffer)), _channels([buffer])],
        )
        elements = np.asarray(self.memory[name]).view(_dtype(buffer["element"]))
        return elements[: math.prod(shape)].reshape(shape)[:, :rows, :columns]

    def _join(self, port: str, buffers: list[Json]) -> Array:
        array = np.concatenate(
            [self._pixels(buffer["name"]) for buffer in buffers], axis=3
        )
        if count := buffers[0].get("count"):
            if (found := int(self._pixels(count).flat[0])) > array.shape[2]:
                raise DesignError(
                    f"`{port}` has room for {array.shape[2]} entries, and {found} were found"
                )
            array = array[:, :, :found]
        _, rows, layers = _sides(buffers[0])
        absent = [
            axis
            for axis, side in [(0, layers), (1, rows), (3, array.shape[3])]
            if side == 1
        ]
        return array.squeeze(tuple(absent)).astype(
            bool if buffers[0]["element"] == "bool" else array.dtype
        )

    def _run_passes(self) -> None:
        # The chip's ports do not see the processors' caches.
        for memory in self.memory.values():
            memory.flush()
        passes = range(len(self.manifest["passes"]))
        self._walk(passes, self.manifest.get("iterations", []), self.memory, 0)
        if not self.streams:
            for memory in self.memory.values():
                memory.invalidate()

    def _walk(
        self, passes: range, iterations: list[Json], memory: Memory, steps_left: int
    ) -> None:
        """Of the `iterations` that start at one pass, the first holds the others."""
        position, starts = passes.start, [it["passes"]["start"] for it in iterations]
        while position < passes.stop:
            if position in starts:
                iteration, *later = iterations[starts.index(position) :]
                self._iterate(iteration, later, memory)
                position = iteration["passes"]["end"]
            else:
                self._launch(self.manifest["passes"][position], memory, steps_left)
                position += 1

    def _iterate(self, iteration: Json, later: list[Json], outer: Memory) -> None:
        steps, unroll = iteration["steps"], iteration["unroll"]
        steps = int(self.values[steps]) if isinstance(steps, str) else steps
        rounds = max(1, _round_up(steps, unroll) // unroll)
        passes = range(iteration["passes"]["start"], iteration["passes"]["end"])
        for done in range(rounds):
            memory, may_be_last = dict(outer), (rounds - done) % 2
            for state in iteration["carried"]:
                before, after = state["before"], state["after"]
                read, written = (before, after) if may_be_last else (after, before)
                memory[before] = outer[read if done else state["initial"]]
                memory[after] = outer[written]
            self._walk(passes, later, memory, steps - done * unroll)
            if may_be_last and (until := iteration.get("until")):
                memory[until].invalidate()
                if memory[until][0]:
                    break

    def _launch(self, this: Json, memory: Memory, steps_left: int) -> None:
        """The kernels of a pass share no FIFO, so they can take turns."""
        numbers = dict(zip(["width", "height", "layers"], self._size(this)))
        numbers |= {"pitch": self._padded(this)[0], "steps_left": steps_left}
        for kernel in this["kernels"]:
            self._call(kernel, numbers, memory)

    def _call(self, kernel: Json, numbers: dict[str, int], memory: Memory) -> None:
        core, results = getattr(self.overlay, kernel["name"]), []
        for name, parameter in zip(
            self.parameters[kernel["name"]], kernel["parameters"]
        ):
            if parameter["kind"] == "buffer" and self.streams:
                # Between stream ports, a table lies behind the registers.
                words = np.asarray(self.memory[parameter["name"]]).view("<u4")
                offset = self._offset(kernel["name"], name, words.nbytes)
                if parameter["access"] != "write":
                    core.write(offset, words.tobytes())
                if parameter["access"] != "read":
                    results.append((offset, words))
            elif parameter["kind"] != "stream":
                value = (
                    self._value(parameter, numbers, memory).tobytes().ljust(4, b"\0")
                )
                core.write(self._offset(kernel["name"], name, len(value)), value)
        self._start_and_wait(core)
        for offset, words in results:
            words[:] = [core.read(offset + 4 * word) for word in range(words.size)]

    def _value(self, parameter: Json, numbers: dict[str, int], memory: Memory) -> Array:
        kind, name = parameter["kind"], str(parameter.get("name"))
        if kind == "buffer":
            return np.array(memory[name].device_address, "<u8")
        if kind == "argument":
            return self.values[name]
        if kind == "side":
            return np.array(
                self._length(parameter["side"], AXES.index(parameter["axis"])), "<i4"
            )
        return np.array(
            parameter["value"] if kind == "constant" else numbers[kind], "<i4"
        )

    def _offset(self, kernel: str, parameter: str, length: int) -> int:
        """Vitis HLS marks a RAM, a name that it reserves, and the first of two words."""
        registers = self.overlay.ip_dict[kernel]["registers"]
        forms = ["Memory_{}", "{}_1", "{}"] if length > 4 else ["Memory_{}", "{}"]
        for form in forms:
            for ending in ["", "_r", "_offset"]:
                if register := registers.get(form.format(parameter + ending)):
                    return int(register["address_offset"])
        raise DesignError(
            f"kernel {kernel} has no register for `{parameter}`; it has {', '.join(registers)}"
        )

    def _start_and_wait(self, core: Any) -> None:
        channels = []
        for name, port in self.streams.items():
            dma = getattr(self.overlay, f"dma_{port['name']}")
            channels.append(
                dma.sendchannel
                if self.buffers[name]["role"] == "input"
                else dma.recvchannel
            )
            channels[-1].transfer(self.memory[name])
        core.write(0, START)
        for channel in channels:
            channel.wait()
        while not core.read(0) & DONE:
            pass


def _pynq() -> Any:
    """Only a board has it, and `--help` works anywhere."""
    try:
        import pynq
    except ImportError as error:
        raise DesignError(
            f"{error}; run this on the board, in the Python that has PYNQ"
        ) from None
    return pynq


def _sides(owner: Json) -> list[Any]:
    return [owner.get("extent", FLAT)[side] for side in ["columns", "rows", "layers"]]


def _lengths(size: Json) -> list[int]:
    return [size.get(side, 1) for side in ["width", "height", "layers"]]


def _is_argument(side: int | Json) -> bool:
    return isinstance(side, dict) and "argument" in side


def _channels(buffers: list[Json]) -> int:
    return sum(int(buffer.get("channels", 1)) for buffer in buffers)


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def _spelled(size: list[int]) -> str:
    return "x".join(map(str, size if size[2] > 1 else size[:2]))


def _dtype(name: str) -> np.dtype[Any]:
    return np.dtype("u1" if name == "bool" else f"<{name[0]}{int(name[1:]) // 8}")


def _number(name: str, value: Any) -> Any:
    """Reads `value` if it is text."""
    if not isinstance(value, str):
        return value
    parsers: list[Callable[[str], Any]] = [["false", "true"].index, int, float]
    for parse in parsers:
        try:
            return parse(value)
        except ValueError:
            continue
    raise DesignError(f"`{name}` takes a number, not {value!r}")


def _checked(name: str, values: ArrayLike, element: str, declared: Json) -> Array:
    """`values` in the type `element`. The kernels rely on what is `declared`, and do not check it."""
    array, dtype = np.asarray(values), _dtype(element)
    if declared.get("complex") and array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], axis=-1)
    if array.dtype.kind not in ("buif" if dtype.kind == "f" else "bui"):
        raise DesignError(f"`{name}` takes {element}, not {array.dtype}")
    if dtype.kind != "f" and array.size:
        limits = (
            [0, 1] if element == "bool" else [np.iinfo(dtype).min, np.iinfo(dtype).max]
        )
        least, most = declared.get("range", limits)
        if int(array.min()) < least or int(array.max()) > most:
            raise DesignError(f"`{name}` takes numbers from {least} to {most}")
    array = array.astype(dtype, copy=False)
    if declared.get("finite") and not np.isfinite(array).all():
        raise DesignError(f"`{name}` takes only finite numbers")
    return array


def _read(path: Path, buffers: list[Json]) -> Array:
    """A picture becomes grey or RGB to suit the port. For floats, black is 0 and white is 1."""
    if path.suffix.lower() == ".npy":
        return np.asarray(np.load(path))
    with Image.open(path) as picture:
        if picture.mode.startswith(("I", "F")):
            array, white = np.asarray(picture), 1 if picture.mode == "F" else 65535
        else:
            array, white = (
                np.asarray(
                    picture.convert({3: "RGB", 4: "RGBA"}.get(_channels(buffers), "L"))
                ),
                255,
            )
    if buffers[0]["element"] == "bool":
        return np.asarray(array > 0)
    return (
        array.astype("f4") / np.float32(white)
        if buffers[0]["element"].startswith("f")
        else array
    )


def _write(path: Path, array: Array) -> None:
    if path.suffix.lower() == ".npy":
        with path.open("wb") as file:
            return np.save(file, array)
    if array.dtype.kind == "f":
        array = np.rint(255 * np.nan_to_num(array).clip(0, 1)).astype("u1")
    is_grey, is_colour = array.ndim == 2, array.ndim == 3 and array.shape[2] in (3, 4)
    if not (
        is_grey
        and array.dtype in ("?", "u1", "u2")
        or is_colour
        and array.dtype == "u1"
    ):
        raise DesignError(
            f"a picture cannot hold {array.dtype} in the shape {array.shape}; write a .npy file"
        )
    Image.fromarray(array).save(path)


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("it takes a name, `=` and a value")
    return name, value


def command_line(load: Callable[[], Design]) -> None:
    """Runs one frame, from and to pictures or .npy files."""
    parser = argparse.ArgumentParser(description=command_line.__doc__)
    parser.add_argument(
        "--in",
        dest="inputs",
        metavar="PORT=FILE",
        type=_pair,
        nargs="+",
        action="extend",
    )
    parser.add_argument(
        "--out",
        metavar="PORT=FILE",
        type=_pair,
        nargs="+",
        action="extend",
        required=True,
    )
    parser.add_argument(
        "--arg", metavar="NAME=VALUE", type=_pair, nargs="+", action="extend"
    )
    options = parser.parse_args()
    inputs, outputs = dict(options.inputs or []), dict(options.out)
    try:
        design = load()
        for role, files in [("input", inputs), ("output", outputs)]:
            if unknown := files.keys() - design.ports(role).keys():
                raise DesignError(
                    f"there is no {role} `{min(unknown)}`; there are {', '.join(design.ports(role))}"
                )
        arrays = {
            port: _read(Path(file), design.ports("input")[port])
            for port, file in inputs.items()
        }
        results = design.run(arrays, dict(options.arg or []))
        for port, file in outputs.items():
            _write(Path(file), results[port])
    except (DesignError, OSError, ValueError) as error:
        sys.exit(f"error: {error}")
