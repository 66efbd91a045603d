"""A network's own loss, and the terms that a recipe adds to it."""

import inspect

from torch import Tensor
from torch.nn import functional

from facetell.errors import SettingsError
from facetell.networks import Network, Outputs
from facetell.settings import format_unknown_name
from facetell.training.batches import Batch
from facetell.training.recipe import Optim

ANNOTATION_NAMES = ("pairs", "masks", "landmarks", "methods")


def compute_ranking_loss(scores: Tensor, pairs: Tensor) -> Tensor:
    """Logistic loss on each pair's score difference, in which identity, scene and compression cancel."""
    return functional.softplus(scores[pairs[:, 0]] - scores[pairs[:, 1]]).mean()


def compute_mask_loss(evidence: Tensor, masks: Tensor) -> Tensor:
    """Cross-entropy of each cell of `evidence` against `masks`.

    A fake whose mask is unknown adds nothing: a loss on its highest cells turns the border into a global score.
    """
    targets = functional.adaptive_avg_pool2d(masks, (evidence.shape[1], evidence.shape[2])).flatten(1)
    cells = evidence.float().flatten(1)
    known_loss = functional.binary_cross_entropy_with_logits(cells, targets.nan_to_num(), reduction="none").mean(1)
    return known_loss.masked_fill(targets[:, 0].isnan(), 0).mean()


def _select_annotations(network: Network, batch: Batch) -> dict[str, object]:
    """Return the fields of `batch` that `network.loss` names as parameters after `outputs` and `labels`."""
    annotations = {}
    for name, parameter in list(inspect.signature(network.loss).parameters.items())[2:]:
        if name in ANNOTATION_NAMES:
            annotations[name] = getattr(batch, name)
        elif parameter.kind is parameter.VAR_KEYWORD:
            annotations = {field: getattr(batch, field) for field in ANNOTATION_NAMES}
        elif parameter.default is parameter.empty:
            raise SettingsError(f"the network's loss has an {format_unknown_name('parameter', name, ANNOTATION_NAMES)}")
    return annotations


def compute_training_loss(network: Network, outputs: Outputs, batch: Batch, optim: Optim) -> Tensor:
    annotations = _select_annotations(network, batch)
    loss = network.loss(outputs, batch.labels, **annotations)
    if optim.label_smoothing:
        # With two classes, smoothing is interpolation towards the opposite label, which suits any network's loss.
        loss = loss.lerp(network.loss(outputs, 1 - batch.labels, **annotations), optim.label_smoothing / 2)
    if optim.ranking and len(batch.pairs):
        loss = loss + optim.ranking * compute_ranking_loss(outputs.fake_logits, batch.pairs)
    if optim.mask_weight:
        if outputs.evidence is None:
            raise SettingsError("optim.mask_weight needs a network that outputs `evidence` in training")
        loss = loss + optim.mask_weight * compute_mask_loss(outputs.evidence, batch.masks)
    return loss
