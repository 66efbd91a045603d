import pytest
import torch
from torch.nn import functional

from facetell.errors import SettingsError
from facetell.networks import Outputs
from facetell.training.distillation import DistillationLoss
from facetell.training.history import collect_fingerprints, load_trained_run
from facetell.training.recipe import Distillation
from facetell.training.runs import RunDirectory
from facetell.training.train import train
from tests.support.networks import NARROW_NETWORKS, CustomNetwork
from tests.support.runs import assert_same_weights, load_weights

IMAGES = torch.randn(8, 3, 32, 32, generator=torch.Generator().manual_seed(0)) * torch.arange(8)[:, None, None, None]


def create_loss(**weights):
    torch.manual_seed(0)
    student, teacher = CustomNetwork(False, 4), CustomNetwork(False, 6)
    return DistillationLoss(student, teacher, Distillation(teacher="unused", **weights)), teacher.outputs(IMAGES)


def test_logit_term_has_its_minimum_at_the_teachers_logits():
    loss, targets = create_loss(feature_weight=0)
    for shift, expected_sign in ((0.0, 0), (1.0, 1), (-1.0, -1)):
        logits = (targets.logits.detach() + torch.tensor([0, shift])).requires_grad_()
        loss(IMAGES, Outputs(logits, torch.zeros(8, 4))).backward()
        assert logits.grad[:, 1].round(decimals=5).sign().tolist() == [expected_sign] * 8


def test_feature_term_is_the_error_on_standardised_features():
    loss, targets = create_loss(logit_weight=0, feature_weight=3)
    features = torch.ones(8, 4)
    standardised = (targets.features - targets.features.mean(0)) / (targets.features.var(0, correction=0) + 1e-5).sqrt()
    expected = 3 * functional.mse_loss(loss.projection(features), standardised)
    torch.testing.assert_close(loss(IMAGES, Outputs(targets.logits, features)), expected)


def test_student_resumes_exactly_and_its_checkpoint_omits_the_teacher(create_small_recipe):
    teacher = train(create_small_recipe({"run.seed": 1}, "teacher"))
    plain_settings = {"optim.steps": 4, "optim.schedule": "constant"}
    settings = plain_settings | {"distillation.teacher": str(teacher.directory)}
    train(create_small_recipe(settings | {"optim.steps": 2}, "resumed"))
    student = train(create_small_recipe(settings, "student"))
    assert_same_weights(train(create_small_recipe(settings, "resumed")), student)
    weights, plain_weights = load_weights(student), load_weights(train(create_small_recipe(plain_settings, "plain")))
    assert weights.keys() - plain_weights.keys() == {f"distillation_loss.projection.{n}" for n in ("weight", "bias")}
    assert not torch.equal(weights["network.head.weight"], plain_weights["network.head.weight"])


def test_students_bundle_lists_the_teachers_training_data(create_small_recipe):
    teacher = train(create_small_recipe({"data.resplit": {"train": 0.8, "val": 0.2}}, "teacher"))
    settings = {"distillation.teacher": str(teacher.directory), "optim.average_decay": 0.9, "export.enabled": True}
    bundle = train(create_small_recipe(settings)).bundle
    plain = train(create_small_recipe(name="plain"))
    expected, own = (collect_fingerprints(load_trained_run(RunDirectory(run.directory))) for run in (teacher, plain))
    assert expected - own
    assert set(bundle.read("trained-on.txt").decode().split()) == expected | own


def test_teacher_with_another_input_format_is_refused(create_small_recipe):
    name, settings = NARROW_NETWORKS["timm"]
    teacher = train(create_small_recipe({"network": {"name": name, "settings": settings, "pretrained": False}}, "big"))
    with pytest.raises(SettingsError, match=r"distillation.teacher takes the input \(size=64"):
        train(create_small_recipe({"distillation.teacher": str(teacher.directory)}))
