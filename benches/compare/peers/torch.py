"""torch.compile, on the array expressions."""

from typing import Any

import torch
import torch._inductor.config
from torch.nn import functional

from .. import formulas, held_out
from ..formulas import Formula, Library
from ..job import Entries, Entry, Job

DEVICE = "cuda"
FORMULAS = formulas.FORMULAS | held_out.FORMULAS
# Beyond this radius the expression takes minutes to compile.
LARGEST_RADIUS = 3

torch.backends.cudnn.allow_tf32 = False
# The cases already compile side by side.
torch._inductor.config.compile_threads = 1


def pad(mode: str) -> Any:
    return lambda x, r: functional.pad(x[None], [r] * 2 * x.ndim, mode)[0]


LIBRARY = Library(
    torch,
    pad("replicate"),
    pad("constant"),
    pad("reflect"),
    pad("circular"),
    lambda array, element: array.to(element),
    lambda count: torch.arange(count, device=DEVICE),
)


def version() -> str:
    return str(torch.__version__)


def entry(how: str, formula: Formula, job: Job) -> Entry:
    first, *rest = (torch.from_numpy(own).to(DEVICE) for own in job.inputs.values())
    step = torch.compile(formula.function, dynamic=False, fullgraph=True)

    def run() -> Any:
        state = first
        for _ in range(formula.steps):
            state = step(state, *rest)
        return state

    def wait(_: Any) -> None:
        torch.cuda.synchronize()

    return Entry(how, run, lambda result: result.cpu().numpy(), wait)


def expression(job: Job) -> list[Entry]:
    return [entry("array expression", FORMULAS[job.case.design](LIBRARY, job), job)]


def conv2d(job: Job) -> list[Entry]:
    def function(src: Any, mask: Any) -> Any:
        return functional.conv2d(
            src[None], mask.flip(0, 1)[None, None], padding="same"
        )[0]

    is_small = job.case.settings["radius"] <= LARGEST_RADIUS
    return [
        entry("conv2d", Formula(function), job),
        *(expression(job) if is_small else []),
    ]


ENTRIES: Entries = dict.fromkeys(FORMULAS, expression) | {"conv2d": conv2d}
