"""jax.jit, on the array expressions."""

import os
from typing import Any

import jax
import jax.numpy as jnp

from .. import formulas, held_out
from ..formulas import Library
from ..job import Entries, Entry, Job

FORMULAS = formulas.FORMULAS | held_out.FORMULAS

# Otherwise each process takes most of the card's memory.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


def pad_edge(array: Any, radius: int) -> Any:
    return jnp.pad(array, radius, "edge")


def pad_mirror(array: Any, radius: int) -> Any:
    return jnp.pad(array, radius, "reflect")


def pad_wrap(array: Any, radius: int) -> Any:
    return jnp.pad(array, radius, "wrap")


LIBRARY = Library(jnp, pad_edge, jnp.pad, pad_mirror, pad_wrap, jnp.astype, jnp.arange)


def version() -> str:
    return str(jax.__version__)


def expression(job: Job) -> list[Entry]:
    formula = FORMULAS[job.case.design](LIBRARY, job)

    def steps(first: Any, *rest: Any) -> Any:
        def step(_: Any, state: Any) -> Any:
            return formula.function(state, *rest)

        # Two steps in a turn spare XLA a copy of the state.
        return jax.lax.fori_loop(0, formula.steps, step, first, unroll=2)

    compiled = jax.jit(steps if formula.steps > 1 else formula.function)
    inputs = [jnp.asarray(own) for own in job.inputs.values()]
    wait = jax.block_until_ready
    return [Entry("array expression", lambda: compiled(*inputs), wait=wait)]


ENTRIES: Entries = dict.fromkeys(FORMULAS, expression)
