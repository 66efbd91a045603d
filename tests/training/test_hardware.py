import pytest
import torch

from facetell import networks
from facetell.training.hardware import select_compile_mode, select_memory_format, select_precision
from facetell.training.runs import RunDirectory
from facetell.training.train import train
from tests.support.networks import NARROW_NETWORKS


@pytest.mark.parametrize(
    ("backbone", "device_type", "has_bfloat16", "expected"),
    [
        ("test_vit", "cpu", True, "bf16-mixed"),
        ("test_vit", "cpu", False, "32-true"),
        ("test_efficientnet", "cpu", True, "32-true"),
        ("test_efficientnet", "cuda", True, "bf16-mixed"),
        ("test_vit", "cuda", False, "32-true"),
        ("test_vit", "mps", True, "32-true"),
    ],
)
def test_automatic_precision(monkeypatch, backbone, device_type, has_bfloat16, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"amx_bf16": has_bfloat16})
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: has_bfloat16)
    assert select_precision(networks.create("timm", trunk=backbone), device_type) == expected


def test_run_records_its_precision_and_keeps_it_on_other_hardware(create_small_recipe, monkeypatch):
    name, settings = NARROW_NETWORKS["timm"]
    recipe = create_small_recipe({"network": {"name": name, "pretrained": False, "settings": settings}})
    for step_count, has_bfloat16 in ((1, True), (2, False)):
        monkeypatch.setattr(torch.cpu, "get_capabilities", {"avx512_bf16": has_bfloat16}.copy)
        result = train(recipe, {"optim.steps": step_count, "run.val_limit": 2})
        assert RunDirectory(result.directory).load_record().recipe.run.precision == "bf16-mixed"


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, None),
        ({"run.compile": True}, "default"),
        ({"run.cuda_graphs": True}, "reduce-overhead"),
        ({"run.cuda_graphs": True, "optim.accumulate": 2}, "default"),
    ],
)
def test_cuda_graphs_are_not_used_with_gradient_accumulation(create_small_recipe, overrides, expected):
    assert select_compile_mode(create_small_recipe(overrides)) == expected


def test_channels_last_is_not_used_on_mps():
    assert [select_memory_format(name) for name in ("cuda", "mps")] == [torch.channels_last, torch.contiguous_format]
