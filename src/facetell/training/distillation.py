"""Knowledge distillation: a network learns the logits and features that a finished run gives for the same images."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from facetell.errors import SettingsError
from facetell.networks import Network, Outputs
from facetell.training.history import load_teacher_run
from facetell.training.recipe import Distillation, Recipe
from facetell.training.weights import get_input_format

TEMPERATURE = 2.0


@torch.no_grad()
def _count_features(network: Network) -> int:
    was_training = network.training
    count = network.eval().outputs(torch.zeros(1, 3, network.size, network.size)).features.shape[1]
    network.train(was_training)
    return count


class DistillationLoss(nn.Module):
    """Its only parameters project the student's features onto the teacher's."""

    def __init__(self, student: Network, teacher: Network, settings: Distillation) -> None:
        super().__init__()
        self.settings = settings
        # A tuple is not registered as a submodule, which keeps the teacher out of checkpoints and in evaluation mode.
        self._teacher = (teacher.eval(),)
        self.projection = nn.Linear(_count_features(student), _count_features(teacher))

    def forward(self, images: Tensor, outputs: Outputs) -> Tensor:
        with torch.no_grad():
            targets = self._teacher[0].to(images.device).outputs(images)
        probabilities = (targets.logits.float() / TEMPERATURE).softmax(1)
        logit_losses = [
            functional.cross_entropy(logits / TEMPERATURE, probabilities)
            for logits in outputs.heads or [outputs.logits]
        ]
        # Standardising over the batch keeps a few large, constant features from dominating the loss.
        features = functional.batch_norm(targets.features.float(), None, None, training=True)
        feature_loss = functional.mse_loss(self.projection(outputs.features), features)
        return (
            self.settings.logit_weight * TEMPERATURE**2 * torch.stack(logit_losses).sum()
            + self.settings.feature_weight * feature_loss
        )


def create_distillation_loss(student: Network, recipe: Recipe) -> DistillationLoss | None:
    if not (recipe.distillation and (teacher := load_teacher_run(recipe))):
        return None
    teacher_format = get_input_format(teacher.network, teacher.record.recipe.network)
    if teacher_format != (student_format := get_input_format(student, recipe.network)):
        raise SettingsError(f"distillation.teacher takes the input ({teacher_format}), not ({student_format})")
    return DistillationLoss(student, teacher.network, recipe.distillation)
