"""Running every recipe on every split, doing no work twice."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby
from typing import Any, NamedTuple

from hsgcore._util.threads import Progress, no_progress
from hsgcore.engine import Engine
from hsgcore.errors import RecipeError
from hsgcore.evaluation.cache import Cache
from hsgcore.evaluation.data import Data
from hsgcore.evaluation.features import SharedFeatures
from hsgcore.evaluation.fingerprints import Fingerprints, digest
from hsgcore.evaluation.outcome import Outcome
from hsgcore.evaluation.protocols import Split
from hsgcore.evaluation.trials import Trial, run_trial
from hsgcore.recipe import Recipe
from hsgcore.registry import Registry
from hsgcore.search.plan import make_plan

MAX_TRIALS = 20_000
# With more samples, a cluster shares out each trial's gallery instead of the trials.
_MOST_SAMPLES_IN_A_JOB = 20_000

MapJobs = Callable[[Callable[[Trial], Outcome], Iterable[Trial]], Iterable[Outcome]]
"""Like `map`: results in order. Trials are made as they are drawn, so draw few ahead."""


class _Task(NamedTuple):
    split: int
    recipe: int


class _Entrant(NamedTuple):
    pinned: Recipe
    prints: Fingerprints


@dataclass
class Runner:
    """`map_jobs` runs the trials. A Dask `client` extracts, and runs them if nothing else does."""

    data: Data
    recipes: list[Recipe]
    """Pinned ones."""
    splits: list[Split]
    registry: Registry | None = None
    cache: Cache | None = None
    progress: Progress = no_progress
    map_jobs: MapJobs | None = None
    client: Any = None
    scores_every_split: bool = True
    """Otherwise the acceptor is fitted only on the first split of each gallery size."""
    resumed: int = field(default=0, init=False)
    """How many trials an earlier run had finished."""

    def __post_init__(self) -> None:
        self._total = len(self.recipes) * len(self.splits)
        if self._total > MAX_TRIALS:
            raise RecipeError(f"{self._total:,} trials are past the limit of {MAX_TRIALS:,}")
        small = len(self.data.samples) <= _MOST_SAMPLES_IN_A_JOB
        if self.client and not self.map_jobs and self._total > 1 and small:
            from hsgcore.backends.dask import map_jobs

            self.map_jobs = partial(
                map_jobs, self.client, recipes=self.recipes, registry=self.registry
            )
        self._sharded = bool(self.client) and not self.map_jobs
        self._done: dict[_Task, Outcome] = {}
        self._rehearsed: set[int] = set()
        self._entrants = []
        for pinned in self.recipes:
            engine = Engine(recipe=pinned, registry=self.registry)
            prints = Fingerprints(engine, pinned, self.data.source.holds_vectors, bool(self.cache))
            self._entrants.append(_Entrant(pinned, prints))

    def run(self) -> list[list[Outcome]]:
        """Each recipe's outcome on each split."""
        families = defaultdict(list)
        for index, entrant in enumerate(self._entrants):
            families[entrant.prints.features].append(index)
        splits = range(len(self.splits))
        family_tasks = [[_Task(s, r) for s in splits for r in each] for each in families.values()]
        for tasks in family_tasks:
            self._resume(tasks)
        for tasks in family_tasks:
            self._run_family(tasks)
        return [[self._done[_Task(s, r)] for s in splits] for r in range(len(self.recipes))]

    def _resume(self, tasks: list[_Task]) -> None:
        for task in tasks:
            if self.cache and (key := self._key(task)):
                for stored in self.cache.get([key]).values():
                    self._done[task] = Outcome.from_bytes(stored)
                    self.resumed += 1

    def _run_family(self, tasks: list[_Task]) -> None:
        """Trials that share their features. One of each grouping goes first, for the others."""
        first = self._entrants[tasks[0].recipe]
        cache = self.cache if first.prints.features_last and not self._sharded else None
        stream = self._sharded or (len(tasks) == 1 and not self.map_jobs)
        engine = Engine(recipe=first.pinned, registry=self.registry, client=self.client)
        features = SharedFeatures(self.data, engine, first.prints.features, cache, not stream)
        firsts: dict[object, _Task] = {}
        leaders = {}
        for task in sorted(tasks, key=lambda task: task not in self._done):
            grouping = self._grouping(task, len(self.splits[task.split].gallery))
            leaders[task] = firsts.setdefault(grouping, task)
        for leading in (True, False):
            wave = [t for t in tasks if t not in self._done and (leaders[t] == t) == leading]
            waiting = deque(wave)
            trials = self._trials(wave, leaders, features, stream)
            for outcome in self._map(trials) if wave else ():
                task = waiting.popleft()
                self._done[task] = outcome
                if self.cache and (key := self._key(task)):
                    self.cache.put({key: outcome.to_bytes()})
                if self._total > 1:
                    self.progress("Trials", len(self._done), self._total)

    def _map(self, trials: Iterator[Trial]) -> Iterable[Outcome]:
        if self.map_jobs:
            return self.map_jobs(run_trial, trials)
        return (run_trial(trial, self._told, self.client) for trial in trials)

    def _trials(
        self, wave: list[_Task], leaders: dict[_Task, _Task], features: SharedFeatures, stream: bool
    ) -> Iterator[Trial]:
        for index, tasks in groupby(wave, lambda task: task.split):
            split = self.splits[index]
            pipeline, gallery, pieces = features.read_split(split, self._told)
            held = None if stream else list(pieces())
            for task in tasks:
                probes = pieces() if held is None else held
                recipe = self._entrants[task.recipe].pinned
                recipe = recipe.model_copy(update={"seed": (recipe.seed + split.repeat) % 2**32})
                labels = self.data.labels
                trial = Trial(
                    recipe, pipeline.layout, labels, gallery, probes, split.probes, self.registry
                )
                trial.fits_acceptor = task.split in self._scored_splits
                # Unusable images have shrunk the gallery, which may then be cut differently.
                alike = {self._grouping(t, len(gallery.rows)) for t in (task, leaders[task])}
                if leaders[task] != task and len(alike) == 1:
                    leader = self._done[leaders[task]]
                    trial.order, trial.grouping_seconds = leader.order, leader.seconds["group"]
                if len(self.recipes) > 1 and task.recipe not in self._rehearsed:
                    self._rehearsed.add(task.recipe)
                    trial.rehearse = True
                yield trial

    def _grouping(self, task: _Task, images: int) -> object:
        """Equal for trials whose first levels are the same groups."""
        entrant = self._entrants[task.recipe]
        cuts = [block[0].sizes.tobytes() for block in make_plan(entrant.pinned, images).blocks]
        return task.split, entrant.prints.grouping, *cuts

    def _key(self, task: _Task) -> bytes | None:
        prints, split = self._entrants[task.recipe].prints, self.splits[task.split]
        if not prints.whole_lasts:
            return None
        rows = split.gallery.tobytes(), split.probes.tobytes()
        scored = task.split in self._scored_splits
        return digest(prints.whole, self._data_key, rows, split.repeat, scored)

    @cached_property
    def _scored_splits(self) -> set[int]:
        if self.scores_every_split:
            return set(range(len(self.splits)))
        sizes = [split.people for split in self.splits]
        return {sizes.index(size) for size in set(sizes)}

    @cached_property
    def _data_key(self) -> bytes:
        # An outcome's messages name the lines of list files.
        places = [sample.listed_at for sample in self.data.samples]
        data = self.data
        return digest(data.contents, data.labels.tolist(), places, len(data.source.samples))

    def _told(self, task: str, done: int, total: int) -> None:
        if self._total > 1:
            task = f"Trial {len(self._done) + 1:,} of {self._total:,}. {task}"
        self.progress(task, done, total)
