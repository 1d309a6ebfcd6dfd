"""The package against NumPy and SciPy. python.rs runs this in a folder of generated designs."""

import faulthandler
import functools
import gc
import multiprocessing
import shutil
import signal
import subprocess
import sys
import threading
import unittest
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import stencl
from numpy.testing import assert_array_equal
from scipy import ndimage

random = np.random.default_rng(1)


@functools.cache
def design(name):
    return stencl.load(f"kernels/{name}.json", device="cpu")


def noise(shape, dtype=np.float32):
    """Small whole numbers, so that a blur of floats is exact."""
    return random.integers(0, 256, shape).astype(dtype)


def blurred(src):
    taps, wide = np.array([1, 4, 6, 4, 1]) / 16, np.array(src, np.float64)
    return ndimage.correlate(wide, np.outer(taps, taps), mode="nearest").astype("f4")


def same(found, expected):
    assert_array_equal(found, expected, strict=True)


def misaligned(array):
    moved = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype)
    moved[:] = array.ravel()
    assert not moved.flags.aligned
    return moved.reshape(array.shape)


def colour_inputs():
    return {
        "src": noise((9, 13, 3), np.uint8),
        "curve": random.integers(0, 65536, 256).astype(np.uint16),
        "keep": noise((9, 13)) > 99,
        "offset": -300,
    }


def graded(src, curve, keep, offset):
    return (curve[src].astype(np.int32) + offset) * keep[..., None]


class Case(unittest.TestCase):
    def refuses(self, kind, words, call, /, *arguments, **named):
        with self.subTest(words):
            with self.assertRaises(kind) as caught:
                call(*arguments, **named)
            self.assertIn(words, str(caught.exception))


class Ports(Case):
    def test_each_call_may_have_another_size_and_keeps_its_result(self):
        frames = [noise(shape) for shape in [(37, 53), (37, 53), (1, 1), (64, 128)]]
        results = [design("gaussian5")(src=src) for src in frames]
        for src, found in zip(frames, results):
            self.assertEqual(list(found), ["dst"])
            same(found["dst"], blurred(src))

    def test_the_one_input_that_is_left_needs_no_name(self):
        src = noise((5, 9))
        same(design("gaussian5")(src)["dst"], blurred(src))
        with self.assertRaisesRegex(TypeError, "by name.*`src`, `curve`, `keep`"):
            design("grade")(src)

    def test_channels_tables_bools_and_arguments(self):
        given = colour_inputs()
        found = design("grade")(**given)
        same(found["out"], graded(**given))
        same(found["odd"], (given["src"][..., 0] % 2 == 1) != given["keep"])
        scalars = given | {"offset": np.int64(-300), "negate": np.True_}
        same(design("grade")(**scalars)["out"], -graded(**given))

    def test_any_byte_but_zero_is_true(self):
        given = colour_inputs()
        mask = (given["keep"] * np.uint8(254)).view(bool)
        found = design("grade")(**given | {"keep": mask})
        same(found["odd"], (given["src"][..., 0] % 2 == 1) != given["keep"])

    def test_lists_reductions_and_histograms(self):
        src = noise((20, 30), np.uint8)
        for level in [250, 255]:
            found = design("survey")(src=src, level=level)
            same(found["spots"], np.argwhere(src > level)[:, ::-1].astype(np.int32))
            same(found["total"], np.array(src.sum(), np.uint64))
            counts = np.bincount(src.ravel(), minlength=256)
            same(found["counts"], counts.astype(np.uint32))
        self.refuses(ValueError, "room for 32", design("survey"), src=src, level=0)

    def test_volumes(self):
        src = noise((5, 6, 7))
        expected = ndimage.correlate1d(src, [-1, 0, 1], axis=0, mode="nearest")
        same(design("slope")(src=src)["dst"], expected)

    def test_arrays_give_their_lengths(self):
        views = noise((3, 6, 7))
        shifts = np.array([[0, 0], [2, 0], [0, 1]], np.float32)
        moved = [ndimage.shift(v, -s[::-1], order=0) for v, s in zip(views, shifts)]
        same(design("stack")(views=views, shifts=shifts)["dst"], sum(moved))
        fewer = {"views": views, "shifts": shifts[1:]}
        self.refuses(ValueError, "`count` is 3", design("stack"), **fewer)

    def test_fixed_point_and_complex_numbers(self):
        numbers, src = design("numbers"), random.uniform(-100, 100, (4, 5))
        wave = (noise((4, 5)) + 1j * noise((4, 5))).astype(np.complex64)
        steps, pairs = np.round(src * 256), np.stack([wave.real, wave.imag], -1)
        for given in [(src, wave), (steps.astype(np.int16), pairs)]:
            found = numbers(src=given[0], gain=2.52, wave=given[1])
            same(found["scaled"], steps / 256 * 2.5)
            same(found["turned"], wave * np.complex64(1j))
        raw = np.empty((4, 5), numbers.outputs["scaled"].dtype)
        numbers.into({"scaled": raw}, src=src, gain=2, wave=wave)
        assert_array_equal(raw, steps * 32)
        for words, given in [
            ("`gain` takes 0.0 to 15.9375, but was given 17", {"gain": 17}),
            ("but was given nan", {"src": src * np.nan}),
        ]:
            given = {"src": src, "gain": 1, "wave": wave} | given
            self.refuses(ValueError, words, numbers, **given)

    def test_a_design_describes_itself(self):
        grade = design("grade")
        self.assertEqual(grade.name, "grade")
        self.assertEqual(list(grade.inputs), ["src", "curve", "keep"])
        out = grade.outputs["out"]
        self.assertEqual((out.dtype, out.channels), (np.int32, 3))
        self.assertEqual(grade.arguments["negate"].dtype, bool)
        self.assertEqual(list(design("trail").outputs), ["dst"])


class Memory(Case):
    def test_inputs_may_lie_in_any_way(self):
        src = noise((24, 32))
        for name, view in {
            "strided": src[::2, 1::3],
            "reversed": src[::-1, ::-1],
            "transposed": src.T,
            "broadcast": np.broadcast_to(src[0], src.shape),
            "read-only": np.frombuffer(src.tobytes(), np.float32).reshape(src.shape),
            "big-endian": src.astype(">f4"),
            "misaligned": misaligned(src),
            "a memoryview": memoryview(src),
        }.items():
            with self.subTest(name):
                same(design("gaussian5")(src=view)["dst"], blurred(view))

    def test_outputs_may_too(self):
        src, around = noise((24, 32)), np.full((48, 40), -1, np.float32)
        for name, dst in {
            "plain": np.zeros_like(src),
            "strided": around[::2, 4:36],
            "Fortran": np.zeros_like(src, order="F"),
            "big-endian": np.zeros_like(src, ">f4"),
            "misaligned": misaligned(src),
        }.items():
            with self.subTest(name):
                found = design("gaussian5").into({"dst": dst}, src=src)
                self.assertIs(found["dst"], dst)
                assert_array_equal(dst, blurred(src))
        self.assertEqual((around == -1).sum(), around.size - src.size)

    def test_an_output_may_overlap_an_input(self):
        # On a CPU, a kernel works in the caller's own memory if that is aligned this well.
        spare = noise(81 * 256)
        both = spare[-spare.ctypes.data % 128 // 4 :][: 80 * 256].reshape(80, 256)
        for dst in [both[:64], both[16:]]:
            expected = blurred(both[:64])
            design("gaussian5").into({"dst": dst}, src=both[:64])
            assert_array_equal(dst, expected)
            both[:] = noise(both.shape)

    def test_a_list_and_a_reduction_are_written_to_given_arrays(self):
        src = noise((20, 30), np.uint8)
        for spots in [np.zeros((32, 2), np.int32), np.zeros((2, 32), np.int32).T]:
            total = np.zeros((), np.uint64)
            given = {"spots": spots, "total": total}
            found = design("survey").into(given, src=src, level=250)
            assert_array_equal(found["spots"], np.argwhere(src > 250)[:, ::-1])
            self.assertTrue(np.shares_memory(found["spots"], spots))
            self.assertEqual((total, found["counts"].sum()), (src.sum(), src.size))


class Mistakes(Case):
    def test_of_inputs_and_arguments(self):
        given = colour_inputs()
        src, keep, curve = given["src"], given["keep"], given["curve"]
        for kind, words, change in [
            (TypeError, "takes uint8, but was given float64", {"src": src / 2}),
            (TypeError, "takes uint8, but was given object", {"src": None}),
            (TypeError, "takes bool, but was given uint8", {"keep": src[..., 0]}),
            (TypeError, "no input or argument `scr`; the design has `src`", {"scr": 1}),
            (TypeError, "`offset` takes i16, but was given 1.5", {"offset": 1.5}),
            (TypeError, "`negate` takes bool, but was given 'no'", {"negate": "no"}),
            (ValueError, "takes i16, but was given 40000", {"offset": 40000}),
            (ValueError, "(rows, columns), but was given (13)", {"keep": keep[0]}),
            (ValueError, "(rows, columns, 3), but was", {"src": src[..., :2]}),
            (ValueError, "`src` is 13x8 and `keep` is 13x9", {"src": src[1:]}),
            (ValueError, "`curve` takes a size of 256x1", {"curve": curve[1:]}),
            (ValueError, "the input `src` is empty", {"src": src[:0]}),
        ]:
            self.refuses(kind, words, design("grade"), **given | change)
        for name in ["keep", "offset"]:
            rest = {key: value for key, value in given.items() if key != name}
            self.refuses(TypeError, f"`{name}` was not given", design("grade"), **rest)
        wide = np.zeros((1, 2**20 + 1), np.float32)
        self.refuses(ValueError, "is not supported", design("gaussian5"), src=wide)
        same(design("grade")(**given)["out"], graded(**given))

    def test_of_outputs(self):
        given, out = colour_inputs(), np.zeros((9, 13, 3), np.int32)
        inside = out.view(bool)[..., 0]
        for kind, words, outputs in [
            (TypeError, "no output `dst`; the design has `out`, `odd`", {"dst": out}),
            (TypeError, "takes int32, but was given int64", {"out": out.astype("i8")}),
            (TypeError, "takes a NumPy array, but was given list", {"out": []}),
            (TypeError, "takes a mapping", out),
            (ValueError, "(9, 13, 3), but was given (3, 13, 9)", {"out": out.T}),
            (ValueError, "read-only", {"out": np.broadcast_to(out, out.shape)}),
            (ValueError, "share memory", {"out": out, "odd": inside}),
        ]:
            self.refuses(kind, words, design("grade").into, outputs, **given)

    def test_of_files_and_devices(self):
        blur = "kernels/gaussian5.json"
        self.refuses(FileNotFoundError, "blur.json", stencl.load, "blur.json")
        self.refuses(stencl.Error, 'no device "abacus"', stencl.load, blur, "abacus")
        self.refuses(stencl.Error, "several manifests", stencl.load, "kernels")
        self.refuses(stencl.Error, "need OpenCL", stencl.load, blur, "reference")
        self.refuses(stencl.Error, blur, stencl.load, "kernels/gaussian5.cl")
        Path("broken").mkdir()
        manifest = Path(shutil.copy(blur, "broken"))
        self.refuses(OSError, "gaussian5.cl", stencl.load, manifest)
        shutil.copy("kernels/gaussian5.cl", "broken")
        self.assertEqual(stencl.load("broken", "cpu").name, "gaussian5")
        manifest.write_text("{")
        self.refuses(stencl.Error, "holds no binary", stencl.load, "broken")
        self.refuses(stencl.Error, "broken/gaussian5.json", stencl.load, manifest)


class Bitstreams(Case):
    def test_a_binary_finds_its_manifest_and_its_device(self):
        src = noise((9, 20))
        for path in ["saved/blur.bin", Path("emulated")]:
            blur = stencl.load(path)
            self.assertEqual("Emulation" in blur.device, path == Path("emulated"))
            same(blur(src=src)["dst"], blurred(src))
        self.refuses(stencl.Error, "does not use", stencl.load, "emulated", "cpu")


class Videos(Case):
    frames = noise((4, 6, 10), np.int32)
    sums = frames[0] + frames.cumsum(0, np.int32)

    def test_each_call_is_the_next_frame(self):
        trail = design("trail").fresh()
        same(trail(src=self.frames[0])["dst"], self.sums[0])
        self.refuses(ValueError, "cannot follow", trail, src=self.frames[1, 1:])
        same(trail(src=self.frames[1])["dst"], self.sums[1])
        same(trail.fresh()(src=self.frames[0])["dst"], self.sums[0])

    def test_streams_keep_their_states_apart(self):
        plain = design("trail").stream(self.frames)
        doubled = design("trail").stream(iter(list(self.frames)), weight=2)
        found = np.array([(a["dst"], b["dst"]) for a, b in zip(plain, doubled)])
        same(found[:, 0], self.sums)
        same(found[:, 1], 2 * self.sums - self.frames[0])

    def test_a_frame_may_bring_its_own_arguments(self):
        frames = [{"src": self.frames[0], "weight": 0}, {"src": self.frames[1]}]
        _, last = design("trail").stream(frames, weight=3)
        same(last["dst"], self.frames[0] + 3 * self.frames[1])
        unnamed = design("grade").stream(self.frames)
        self.refuses(TypeError, "are `src`, `curve`, `keep`", next, unnamed)

    def test_a_dropped_stream_has_read_no_further_and_lets_go_of_its_source(self):
        taken = []
        camera = (taken.append(frame) or frame for frame in self.frames)
        stream, source = design("trail").stream(camera), weakref.ref(camera)
        first = next(stream)
        del stream, camera
        gc.collect()
        self.assertEqual((len(taken), source()), (1, None))
        same(first["dst"], self.sums[0])

    def test_an_error_of_the_source_comes_after_the_frames_before_it(self):
        def camera():
            yield self.frames[0]
            raise EOFError("unplugged")

        stream = design("trail").stream(camera())
        same(next(stream)["dst"], self.sums[0])
        self.refuses(EOFError, "unplugged", next, stream)


INTERRUPTED = """
import collections, itertools, signal, numpy, stencl
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.alarm(300)
blur, ones = stencl.load("kernels/gaussian5.json"), numpy.ones((300, 300), "f4")
for _ in range(2):
    try:
        print(blur(src=ones)["dst"].sum(), flush=True)
        collections.deque(blur.stream(itertools.repeat(ones)), 0)
    except KeyboardInterrupt:
        pass
"""


class Threads(Case):
    def test_threads_share_a_design_or_have_their_own(self):
        frames, blur = noise((32, 40, 50)), design("gaussian5")
        for call in [lambda src: blur(src=src), lambda src: blur.fresh()(src=src)]:
            with ThreadPoolExecutor(4) as pool:
                for src, found in zip(frames, pool.map(call, frames)):
                    same(found["dst"], blurred(src))

    def test_a_run_releases_the_gil(self):
        blur, src, dst = design("gaussian5"), noise((200, 200)), noise((200, 200))
        start, has_run = threading.Event(), threading.Event()
        other = threading.Thread(target=lambda: start.wait() and has_run.set())
        other.start()
        # The other thread now runs only if this one gives way by itself.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        start.set()
        for _ in range(10_000):
            blur.into({"dst": dst}, src=src)
            if has_run.is_set():
                return
        self.fail("the other thread never ran")

    def test_ctrl_c_ends_a_stream_and_the_design_goes_on_working(self):
        command = [sys.executable, "-c", INTERRUPTED]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
            for _ in range(2):
                self.assertEqual(child.stdout.readline(), "90000.0\n")
                child.send_signal(signal.SIGINT)
        self.assertEqual(child.returncode, 0)

    def test_a_fork_is_refused_and_does_not_hang(self):
        blur = design("gaussian5")

        def in_fork():
            with self.assertRaisesRegex(stencl.Error, "fork"):
                blur(src=noise((4, 4)))

        child = multiprocessing.get_context("fork").Process(target=in_fork, daemon=True)
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child.start()
        child.join(60)
        self.assertEqual(child.exitcode, 0)


if __name__ == "__main__":
    faulthandler.dump_traceback_later(600, exit=True)
    unittest.main()
