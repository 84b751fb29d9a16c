"""The checks that hold for every kind, written against one method of a plugin."""

import copy
import pickle
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hsgcore.products import Members

Case = tuple[Any, ...]
"""What one call is made from. Its first item is the batch."""

# As shares of the largest value: for the same sums, and for sums taken in another order.
EXACT = 1e-5
ROUNDING = 2e-3


class Breach(Exception):
    """What a plugin did wrong."""


class Check(NamedTuple):
    name: str
    run: Callable[[], None]
    advice: str


class Suite:
    """Subclasses say how to call a kind's method and what a valid result is."""

    method: ClassVar[str]
    output_advice: ClassVar[str]

    def __init__(self, make: Callable[[], Any], worker: Executor) -> None:
        self.make, self.worker = make, worker

    def sample(self) -> Case:
        raise NotImplementedError

    def tiny_samples(self) -> Mapping[str, Case]:
        raise NotImplementedError

    def blank_samples(self) -> Mapping[str, Case]:
        raise NotImplementedError

    def validate(self, result: Any, sample: Case) -> None:
        raise NotImplementedError

    def singles(self, sample: Case) -> Iterator[tuple[Case, Any]]:
        """Parts of a sample, each with its index into the whole sample's result."""
        for index in range(len(sample[0])):
            one = slice(index, index + 1)
            yield (sample[0][one], *sample[1:]), one

    def ready(self) -> Any:
        """A new plugin, fitted if it needs that."""
        return self.make()

    @classmethod
    def arguments(cls, sample: Case) -> Case:
        return sample

    @classmethod
    def call(cls, plugin: Any, *arguments: Any) -> Any:
        return getattr(plugin, cls.method)(*arguments)

    @classmethod
    def run(cls, plugin: Any, sample: Case) -> Any:
        """Copies in and out keep one fault from hiding in, or spilling into, other checks."""
        return copy.deepcopy(cls.call(plugin, *cls.arguments(copy.deepcopy(sample))))

    @cached_property
    def plugin(self) -> Any:
        return self.ready()

    @cached_property
    def expected(self) -> Any:
        return self.run(self.plugin, self.sample())

    def checks(self) -> Iterator[Check]:
        yield Check("valid output", self._valid, self.output_advice)
        yield Check(
            "deterministic",
            self._deterministic,
            "Draw random numbers only from the seed that is passed in or from a fixed one, and "
            "carry nothing over from call to call.",
        )
        yield Check(
            "batch equals single",
            self._batch_equals_single,
            "Compute each item from that item alone: look for a mean, norm or maximum that lacks "
            "its axis, or a random generator shared along the batch.",
        )
        yield Check(
            "inputs unchanged",
            self._inputs_unchanged,
            "Inputs are shared, and may be read-only or strided: write `x = x - y`, not `x -= y`.",
        )
        yield Check(
            "threads",
            self._threads,
            "Keep no scratch space on self: make it in each call, or guard it with a lock.",
        )
        yield Check(
            "spawned worker",
            self._spawned_worker,
            "Define the class at the top of an importable module, keep what it learns on self, "
            "and leave lambdas, locks and library handles out of what is pickled (__getstate__).",
        )
        yield Check(
            "tiny groups",
            lambda: self.survives(self.tiny_samples()),
            "Batches and groups can hold one image, or copies of one: cap counts at what there "
            "is, and guard each division.",
        )
        yield Check(
            "blank images",
            lambda: self.survives(self.blank_samples()),
            "A blank frame has no length or variance: guard each division and logarithm, as "
            "hsgcore.arrays.unit_rows does.",
        )

    def survives(self, cases: Mapping[str, Case]) -> None:
        for name, sample in cases.items():
            with given(name):
                self.validate(self.run(self.plugin, sample), sample)

    def agrees(self, plugin: Any, what: str, tolerance: float = ROUNDING) -> None:
        require_same(self.run(plugin, self.sample()), self.expected, what, tolerance)

    def _valid(self) -> None:
        self.validate(self.expected, self.sample())

    def _deterministic(self) -> None:
        self.agrees(self.plugin, "a second call", EXACT)
        self.agrees(self.ready(), "a second instance", EXACT)

    def _batch_equals_single(self) -> None:
        for part, index in self.singles(self.sample()):
            require_same(self.run(self.plugin, part), self.expected[index], "one item alone")

    def _inputs_unchanged(self) -> None:
        arguments = self.arguments(self.sample())
        with unchanged(arguments):
            self.call(self.plugin, *arguments)
        with given("read-only views"):
            result = self.call(self.plugin, *self.arguments(_as_views(self.sample())))
            require_same(result, self.expected, "the result")

    def _threads(self) -> None:
        plugin, whole = self.plugin, self.sample()
        samples = [whole, (whole[0][::-1], *whole[1:])]
        expected = [self.run(plugin, sample) for sample in samples]
        with ThreadPoolExecutor(4) as pool:
            for index, result in enumerate(pool.map(self.run, [plugin] * 8, samples * 4)):
                require_same(result, expected[index % 2], "a call beside others")

    def _spawned_worker(self) -> None:
        expected = self.expected  # Used first, since that is when handles appear.
        job = pickle.dumps((self.run, self.plugin, self.sample()))
        require_same(self.worker.submit(_work, job).result(), expected, "the worker's result")


def _work(job: bytes) -> Any:
    # Unpickled here, a failure is an exception; in the pool's own code it would end the worker.
    run, plugin, sample = pickle.loads(job)
    return run(plugin, sample)


@contextmanager
def given(what: str) -> Iterator[None]:
    """Name the input in any fault."""
    try:
        with np.errstate(all="ignore"):  # The result is what is judged.
            yield
    except Exception as error:
        error.add_note(f"given {what}")
        raise


@contextmanager
def unchanged(inputs: Any) -> Iterator[None]:
    before = [array.copy() for array in _arrays_in(inputs)]
    yield
    if not all(map(np.array_equal, before, _arrays_in(inputs))):
        raise Breach("it changed its input")


def _arrays_in(value: Any) -> Iterator[NDArray[Any]]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, Members):
        yield value.norms
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _arrays_in(item)


def _as_views(value: Any) -> Any:
    """The same values, read-only and with gaps along the first axis."""
    if isinstance(value, tuple | list):
        return type(value)(map(_as_views, value))
    if isinstance(value, np.ndarray):
        value = value.repeat(2, axis=0)[::2]
        value.flags.writeable = False
    return value


def require_same(found: Any, expected: Any, what: str, tolerance: float = ROUNDING) -> None:
    """Compare arrays, or lists of them. Integers must be equal."""
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            require_same(pair[0], pair[1], what, tolerance)
        return
    if found.shape != expected.shape:
        raise Breach(f"{what} has the shape {found.shape}, not {expected.shape}")
    gap = np.abs(found.astype(float) - expected).max(initial=0)
    largest = np.abs(expected).max(initial=0)
    if not gap <= (tolerance * largest + 1e-7 if expected.dtype.kind == "f" else 0):
        raise Breach(f"{what} differs by {gap:.3g}, among values up to {largest:.3g}")


def require_finite(result: Any, shape: tuple[int | None, ...]) -> None:
    """None in `shape` stands for any length from one."""
    if not isinstance(result, np.ndarray) or result.dtype.kind not in "fiub":
        raise Breach(f"it returned {type(result).__name__}, not an array of numbers")
    fits = (side == (wanted or side) > 0 for side, wanted in zip(result.shape, shape, strict=True))
    if result.ndim != len(shape) or not all(fits):
        wanted = ", ".join(str(side or "any") for side in shape)
        raise Breach(f"it returned the shape {result.shape}, not ({wanted})")
    if not np.isfinite(result.astype(np.float32)).all():
        raise Breach("it returned NaN or infinity")
