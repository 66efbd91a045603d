"""Which samples make up each batch. A batch depends only on its index, so runs resume exactly."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facetell.augmentation.blending import Region
from facetell.datasets.manifest import FAKE, REAL, Sample, select_samples
from facetell.errors import DataError
from facetell.training.recipe import Recipe, Stream


@dataclass(frozen=True)
class Draw:
    """Samples that share one augmentation. With `regions`, the fake is a blend over one of them.

    That is a self-blend if there is one sample, and a graft of the second into the first if there are two.
    """

    samples: tuple[Sample, ...]
    regions: tuple[Region, ...] = ()


class ShuffledCycle:
    """An endless sequence of `items`, in which each cycle is a new permutation."""

    def __init__(self, items: Sequence[Draw], seed: tuple[int, ...]) -> None:
        self.items, self.seed = items, seed
        self._cycle_index, self._order = -1, np.arange(0)

    def get_item(self, position: int) -> Draw:
        cycle_index, offset = divmod(position, len(self.items))
        if cycle_index != self._cycle_index:
            self._cycle_index = cycle_index
            self._order = np.random.default_rng([*self.seed, cycle_index]).permutation(len(self.items))
        return self.items[int(self._order[offset])]


def _group_draws(stream: Stream, samples: Sequence[Sample]) -> list[list[Draw]]:
    if stream.draw == "shuffled":
        return [[Draw((s,)) for s in samples for _ in range(stream.real_repeats if s.label == REAL else 1)]]
    regions = tuple(stream.regions) if stream.draw in ("blends", "grafts") else ()
    if stream.draw in ("pairs", "grafts"):
        reals = {s.pair: s for s in samples if s.label == REAL and s.pair}
        return [[Draw((reals[s.pair], s), regions) for s in samples if s.label == FAKE and s.pair in reals]]
    by_source = defaultdict(list)
    for sample in samples:
        if sample.label == (FAKE if stream.draw == "fakes" else REAL):
            by_source[sample.source].append(Draw((sample,), regions))
    return [by_source[source] for source in sorted(by_source)]


class SourceRotation:
    """Interleaves the sources' cycles, each in proportion to its length to the power `exponent`."""

    def __init__(self, cycles: Sequence[ShuffledCycle], exponent: float) -> None:
        self.cycles = cycles
        self._slot_counts = [round(len(cycle.items) ** exponent) for cycle in cycles]
        self._slots = sorted(
            ((slot + 0.5) / count, source_index, slot)
            for source_index, count in enumerate(self._slot_counts)
            for slot in range(count)
        )

    def get_draw(self, position: int) -> Draw:
        rotation_index, offset = divmod(position, len(self._slots))
        _, source_index, slot = self._slots[offset]
        return self.cycles[source_index].get_item(rotation_index * self._slot_counts[source_index] + slot)


class BatchSampler:
    def __init__(self, streams: Sequence[Stream], samples: Sequence[Sample], seed: int) -> None:
        self._streams: list[tuple[int, SourceRotation]] = []
        for index, stream in enumerate(streams):
            draw_groups = _group_draws(stream, select_samples(samples, stream.where, stream.unless))
            if not any(draw_groups):
                raise DataError(f"data.batch.{index}: the train split has no samples for draw '{stream.draw}'")
            cycles = [ShuffledCycle(draws, (seed, index, n)) for n, draws in enumerate(draw_groups)]
            self._streams.append((stream.count, SourceRotation(cycles, stream.source_exponent)))

    @property
    def epoch_batch_count(self) -> float:
        """The number of distinct draws divided by the draws per batch."""
        draw_count = sum(len(cycle.items) for _, rotation in self._streams for cycle in rotation.cycles)
        return draw_count / sum(count for count, _ in self._streams)

    def get_draws(self, batch_index: int) -> list[Draw]:
        return [
            rotation.get_draw(position)
            for count, rotation in self._streams
            for position in range(batch_index * count, (batch_index + 1) * count)
        ]


def count_steps(recipe: Recipe, train_samples: Sequence[Sample]) -> int:
    """Return the length of the run in optimiser steps."""
    return recipe.compute_step_count(BatchSampler(recipe.data.batch, train_samples, recipe.run.seed).epoch_batch_count)
