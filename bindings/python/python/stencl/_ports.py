"""Between NumPy's arrays and the elements that ports and arguments hold."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# A CPU's kernels write straight into memory that starts on a multiple of this.
_ALIGNMENT = 128


@dataclass(frozen=True)
class Argument:
    """A number that is given at each call."""

    name: str
    dtype: np.dtype[Any]
    """The type that the device holds."""
    point: int | None
    """For fixed point, each integer counts steps of 2 to the minus this."""
    range: tuple[int, int] | None
    """The least and the greatest integer, if the design declares them."""

    @classmethod
    def _of(cls, described: dict[str, Any]) -> Self:
        return cls(**described | {"dtype": np.dtype(described["dtype"])})


@dataclass(frozen=True)
class Port(Argument):
    """An input or an output."""

    channels: int
    is_complex: bool
    """Whether its two channels are a real and an imaginary part."""


def to_argument(argument: Argument, value: object) -> object:
    """What the device gets for `value`."""
    if argument.point is None:
        return value
    number = np.asarray(value)
    if number.ndim or number.dtype.kind not in "fiu":
        raise TypeError(
            f"the argument `{argument.name}` takes a number, but was given {value!r}"
        )
    return int(_to_steps(argument, argument.point, number))


def to_input(port: Port, value: object) -> Array:
    """The elements of `port` in C's order and this machine's byte order. It copies only if it must."""
    array = np.asarray(value)
    if array.dtype != port.dtype and array.dtype.newbyteorder("=") != port.dtype:
        if port.point is not None and array.dtype.kind == "f":
            array = _to_steps(port, port.point, array)
        elif array.dtype.newbyteorder("=") == _pair(port):
            array = np.ascontiguousarray(array, _pair(port))[..., None].view(port.dtype)
        else:
            raise TypeError(
                f"the input `{port.name}` takes {port.dtype}, but was given {array.dtype}"
            )
    return np.ascontiguousarray(array, port.dtype)


def room(port: Port, shape: tuple[int, ...], given: Array | None) -> Array:
    """Where the device writes an output: the array that was `given` for it, if it can."""
    stored = _pair(port) if port.is_complex else port.dtype
    if given is None:
        return _empty(shape, stored)
    if not isinstance(given, np.ndarray):
        raise TypeError(
            f"the output `{port.name}` takes a NumPy array, but was given {type(given).__name__}"
        )
    is_numbers = port.point is not None and given.dtype.kind == "f"
    if given.dtype.newbyteorder("=") != stored and not is_numbers:
        raise TypeError(
            f"the output `{port.name}` takes {stored}, but was given {given.dtype}"
        )
    if given.shape != shape:
        raise ValueError(
            f"the output `{port.name}` has the shape {shape}, but was given {given.shape}"
        )
    flags = given.flags
    if not flags.writeable:
        raise ValueError(f"the array for the output `{port.name}` is read-only")
    if flags.c_contiguous and given.dtype == stored:
        return given
    return _empty(shape, stored)


def result(
    port: Port, written: Array, entries: int | None, given: Array | None
) -> Array:
    """What the caller gets of the `room` that the device has written. A list is cut to its `entries`."""
    if written is given:
        return given if entries is None else given[:entries]
    if entries is not None:
        written = written[:entries]
        given = None if given is None else given[:entries]
    if port.point is not None and (given is None or given.dtype.kind == "f"):
        written = np.asarray(np.ldexp(written.astype(np.float64), -port.point))
    if given is None:
        # A view would keep all of a list's capacity alive.
        return written if entries is None else written.copy()
    given[...] = written
    return given


def _empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    memory = np.empty(math.prod(shape) * dtype.itemsize + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _ALIGNMENT)


def _pair(port: Port) -> np.dtype[Any]:
    """The complex type of a port's pixel, if that is two floats, and otherwise the port's own."""
    if port.channels == 2 and port.dtype.kind == "f":
        return np.result_type(port.dtype, np.complex64)
    return port.dtype


def _to_steps(target: Argument, point: int, numbers: Array) -> Array:
    """A number may lie up to one step past the format's end, as white does for a format of fractions."""
    ends = np.iinfo(target.dtype)
    least, greatest = target.range or (ends.min, ends.max)
    steps = np.ldexp(numbers.astype(np.float64), point)
    fits = (steps >= float(least - 1)) & (steps <= float(greatest + 1))
    if not fits.all():
        raise ValueError(
            f"`{target.name}` takes {math.ldexp(least, -point)} to "
            f"{math.ldexp(greatest, -point)}, but was given {numbers[~fits][0]}"
        )
    # The float nearest to the greatest of 64 bits lies beyond it.
    top = (
        float(greatest) if float(greatest) <= greatest else math.nextafter(greatest, 0)
    )
    return np.asarray(np.clip(np.floor(steps + 0.5), float(least), top), target.dtype)
