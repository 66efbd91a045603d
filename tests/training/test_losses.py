import math

import pytest
import torch
from torch.nn import functional

from facetell.errors import SettingsError
from facetell.networks import Network, Outputs
from facetell.training.batches import Batch
from facetell.training.losses import compute_mask_loss, compute_training_loss
from facetell.training.recipe import Optim

LOGITS = torch.tensor([[0.0, 2.0], [1.0, 0.0], [0.0, 0.5], [0.0, 3.0], [0.0, 1.0]])
BATCH = Batch(torch.empty(5), torch.tensor([1, 0, 1, 0, 1]), 0, torch.tensor([[1, 2], [3, 4]]), torch.ones(5, 4, 4))


def compute_loss(network=None, evidence=None, **optim):
    outputs = Outputs(LOGITS, LOGITS, evidence=evidence)
    return compute_training_loss(network or Network(), outputs, BATCH, Optim(steps=1, **optim)).item()


def test_label_smoothing_equals_pytorchs():
    expected = functional.cross_entropy(LOGITS, BATCH.labels, label_smoothing=0.2)
    assert compute_loss(label_smoothing=0.2) == pytest.approx(expected.item())


def test_ranking_compares_each_fake_with_its_real():
    margins = torch.tensor([0.5 - -1.0, 1.0 - 3.0])
    assert compute_loss(ranking=2) - compute_loss() == pytest.approx(2 * -margins.sigmoid().log().mean().item())


def test_mask_loss_uses_every_cell_of_a_known_mask_and_ignores_an_unknown_one():
    evidence, known_mask = torch.tensor([[2.0, -1.0], [0.0, 1.0]]), torch.zeros(4, 4)
    known_mask[:2, :2] = 1
    known_loss = sum(math.log1p(math.exp(value)) for value in (-2, -1, 0, 1)) / 4
    loss = compute_mask_loss(evidence.expand(2, 2, 2), torch.stack([known_mask, torch.full((4, 4), torch.nan)]))
    assert loss.item() == pytest.approx(known_loss / 2)


def test_mask_weight_scales_the_mask_loss_and_requires_evidence():
    loss = compute_loss(evidence=torch.zeros(5, 2, 2), mask_weight=3)
    assert loss - compute_loss() == pytest.approx(3 * math.log(2))
    with pytest.raises(SettingsError, match="outputs `evidence`"):
        compute_loss(mask_weight=1)


def test_unknown_loss_parameter_is_named():
    network = Network()
    network.loss = lambda outputs, labels, mask: None
    with pytest.raises(SettingsError, match="unknown parameter 'mask'; did you mean 'masks'"):
        compute_loss(network)
