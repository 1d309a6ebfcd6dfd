"""Calls a pipeline that Halide compiled ahead of time for CUDA."""

import ctypes
import os
from collections.abc import Callable, Sequence
from ctypes import c_int32, c_uint8, c_uint16, c_uint64, c_void_p
from functools import cache
from pathlib import Path

import numpy as np

from ...job import Array

HOST_DIRTY = 1


class Header(ctypes.Structure):
    """halide_buffer_t."""

    _fields_ = (
        ("device", c_uint64),
        ("device_interface", c_void_p),
        ("host", c_void_p),
        ("flags", c_uint64),
        ("kind", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("dimensions", c_int32),
        ("axes", c_void_p),
        ("padding", c_void_p),
    )


# Halide's own handler ends the process, and a pipeline without asserts returns no status.
ERRORS: list[bytes] = []
HANDLER = ctypes.CFUNCTYPE(None, c_void_p, ctypes.c_char_p)(
    lambda _, message: ERRORS.append(message)
)


@cache
def runtime(folder: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(folder / "runtime.so"), ctypes.RTLD_GLOBAL)
    library.halide_set_error_handler(HANDLER)
    return library


def check(status: int) -> None:
    if status or ERRORS:
        message = ERRORS[0].decode() if ERRORS else f"Halide gave status {status}"
        ERRORS.clear()
        raise RuntimeError(message)


def aligned(shape: Sequence[int], element: np.dtype) -> Array:
    """Zeros that start on a multiple of 64 bytes."""
    length = int(np.prod(shape)) * element.itemsize
    room = np.zeros(length + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:length].view(element).reshape(shape)


def planar(array: Array) -> Array:
    """A copy whose channels, if it has any, come first."""
    planes = np.moveaxis(array, -1, 0) if array.ndim == 3 else array
    copy = aligned(planes.shape, planes.dtype)
    copy[...] = planes
    return copy


def interleaved(planes: Array) -> Array:
    return np.moveaxis(planes, 0, -1) if planes.ndim == 3 else planes


class Buffer:
    """An array, which stays on the device from its first use on."""

    def __init__(self, folder: Path, array: Array) -> None:
        self.runtime, self.array = runtime(folder), array
        axes = zip(array.shape[::-1], array.strides[::-1])
        rows = [(0, side, step // array.itemsize, 0) for side, step in axes]
        self.axes = np.array(rows, np.int32)
        kind = "iuf".index(array.dtype.kind), 8 * array.itemsize, 1
        layout = array.ndim, self.axes.ctypes.data
        self.header = Header(0, None, array.ctypes.data, HOST_DIRTY, *kind, *layout)
        self.address = ctypes.addressof(self.header)

    def wait(self) -> None:
        check(self.runtime.halide_device_sync(None, c_void_p(self.address)))

    def to_numpy(self) -> Array:
        check(self.runtime.halide_copy_to_host(None, c_void_p(self.address)))
        return interleaved(self.array)


def load(path: Path, registers: int) -> Callable[[Sequence[int]], Callable[[], None]]:
    """Binds the function `pipeline` to the addresses of its arguments, for many calls."""
    runtime(path.parent)
    function = ctypes.CDLL(str(path)).pipeline_argv
    # The runtime reads this in the first call, when the driver compiles the kernels.
    os.environ["HL_CUDA_JIT_MAX_REGISTERS"] = str(registers)

    def bind(addresses: Sequence[int]) -> Callable[[], None]:
        words = (c_void_p * len(addresses))(*addresses)
        return lambda: check(function(words))

    return bind
