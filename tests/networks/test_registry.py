import hashlib

import pytest
import torch

from facetell import networks
from facetell.errors import FacetellError, SettingsError
from tests.support.networks import NARROW_NETWORKS


def count_parameters(name, **settings):
    with torch.device("meta" if name.startswith("m2eh") else "cpu"):
        return networks.create(name, **settings).count_parameters()


@pytest.mark.parametrize(
    ("name", "settings", "parameters"),
    [
        ("m2eh-t", {}, 125_031_322),
        ("m2eh-s", {}, 196_461_226),
        ("m2eh-t", {"preset": "reference"}, 124_534_414),
        ("m2eh-s", {"preset": "reference"}, 195_964_318),
        ("m2eh-t", {"fusion_width": 3000}, 125_031_322 + 24_004_000),
        ("finegrained", {}, 44_874_993),
        ("finegrained", {"placement": 8, "size": 64}, 44_874_993 + 435_456 + 6_951_936),
        ("finegrained", {"placement": 1, "size": 64}, 44_874_993 - 6_760_936),
    ],
)
def test_parameter_counts(name, settings, parameters):
    assert count_parameters(name, **settings) == parameters


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("m2eh", {}, "did you mean 'm2eh-"),
        ("m2eh-t", {"fusion_widht": 1}, "did you mean 'fusion_width'"),
        ("m2eh-t", {"pretrained": True, "width": 8}, "no ImageNet weights fit"),
        ("finegrained", {"trunk": "test_resnet", "size": 32}, "8 stripes do not fit"),
        ("finegrained", {"trunk": "test_vit", "size": 160}, "not a plain chain"),
        ("timm", {"trunk": "nonesuch"}, "timm has no model"),
        ("m2eh-lite", {}, "has been removed"),
        ("nonesuch:factory", {}, "cannot import"),
    ],
)
def test_invalid_settings_raise_an_error_that_names_the_cause(name, settings, message):
    with pytest.raises(SettingsError, match=message):
        networks.create(name, **settings)


def test_a_failed_download_is_an_error(monkeypatch):
    def raise_offline(*_, **__):
        raise OSError("offline")

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", raise_offline)
    with pytest.raises(FacetellError, match="cannot load the weights"):
        networks.create("timm", pretrained=True, trunk="resnet10t")


@pytest.mark.parametrize(
    ("key", "expected_digest"),
    [
        ("m2eh-t", "48e044a9ca31"),
        ("m2eh-s", "21cba84d85f5"),
        ("finegrained", "8106a175c28a"),
        ("xception", "cad5498b45f4"),
        ("capsule", "360f9d6dd120"),
        ("timm", "1ab6b367dd5a"),
        ("adapted", "55b367747756"),
    ],
)
def test_state_dict_keys_match_stored_checkpoints(key, expected_digest):
    name, settings = NARROW_NETWORKS[key]
    keys = " ".join(networks.create(name, **settings).state_dict())
    assert hashlib.sha256(keys.encode()).hexdigest()[:12] == expected_digest


@pytest.mark.parametrize(
    "settings",
    [
        {"trunk": "test_vit"},
        {"trunk": "swin_tiny_patch4_window7_224", "options": {"embed_dim": 24, "depths": (2, 1, 1, 1)}},
    ],
)
def test_size_applies_to_backbones_with_a_fixed_input_size(settings):
    assert networks.create("timm", size=96, **settings)(torch.zeros(2, 3, 96, 96)).shape == (2, 2)
