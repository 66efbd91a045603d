"""Data loaders over datasets whose items are whole batches."""

import multiprocessing
from collections.abc import Callable, Iterable, Iterator

import cv2
from torch.utils.data import DataLoader, Dataset

from facetell.errors import FacetellError
from facetell.training.batches import Batch


class ErrorCapturingDataset(Dataset[Batch | FacetellError]):
    """Returns an error instead of raising it, because a worker process would wrap its message in a traceback."""

    def __init__(self, batches: Dataset[Batch]) -> None:
        self.batches = batches

    def __getitem__(self, batch_index: int) -> Batch | FacetellError:
        try:
            return self.batches[batch_index]
        except FacetellError as error:
            return error


class IndexSampler:
    """Calls `get_indices` at the start of each epoch. It has no length, so that epochs may differ in length."""

    def __init__(self, get_indices: Callable[[], Iterable[int]]) -> None:
        self.get_indices = get_indices

    def __iter__(self) -> Iterator[int]:
        return iter(self.get_indices())


def _initialize_worker(_: int) -> None:
    cv2.setNumThreads(0)


def create_loader(
    batches: Dataset[Batch], batch_indices: Iterable[int], worker_count: int, pin_memory: bool
) -> DataLoader[Batch | FacetellError]:
    """Workers persist between epochs: they are not forked from this process, so each start unpickles `batches`."""
    if worker_count and multiprocessing.get_start_method() == "forkserver":
        multiprocessing.set_forkserver_preload([__name__])  # PyTorch is then imported once, not once per worker.
    return DataLoader(
        ErrorCapturingDataset(batches),
        batch_size=None,
        sampler=batch_indices,
        num_workers=worker_count,
        persistent_workers=worker_count > 0,
        worker_init_fn=_initialize_worker,
        pin_memory=pin_memory,
    )
