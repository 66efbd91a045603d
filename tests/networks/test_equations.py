"""Each module against a literal implementation of its equations."""

import math
from itertools import product

import pytest
import timm
import torch
from torch.nn import functional
from torch.testing import assert_close

from facetell import networks
from facetell.networks.capsule import route_votes
from facetell.networks.finegrained.attention import GlobalAttention
from facetell.networks.finegrained.modules import FeatureLocalisation, fuse_by_correlation, pool_top_k
from facetell.networks.m2eh.branches import CONVNEXT_WEIGHTS, SWIN_WEIGHTS, create_branch
from facetell.networks.m2eh.fusion import GatedFusion, PyramidHead
from facetell.networks.m2eh.settings import M2ehSettings
from tests.support.networks import FINEGRAINED, M2EH


@pytest.fixture(autouse=True)
def seed_and_disable_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def apply_linear(layer, vector):
    return layer.weight.flatten(1) @ vector + layer.bias


def compute_log_loss(logits, labels):
    return -sum(math.log(row.exp()[label] / row.exp().sum()) for row, label in zip(logits, labels, strict=True)) / len(
        labels
    )


def test_gated_fusion():
    fusion, z = GatedFusion(6, 4), torch.randn(6)
    gate, value = (
        apply_linear(mlp[2], apply_linear(mlp[0], z).clamp(min=0)) for mlp in (fusion.weights, fusion.values)
    )
    assert_close(fusion(z), value / (1 + (-gate).exp()))


def test_pyramid_pooling():
    head, features, bins = PyramidHead(8, 7, 4), torch.randn(7, 7, 8), []
    for level in range(1, 5):
        spans = [slice(math.floor(i * 7 / level), math.ceil((i + 1) * 7 / level)) for i in range(level)]
        for rows, columns in product(spans, spans):
            bins.append(
                functional.gelu(apply_linear(head.per_bin[1], functional.gelu(features[rows, columns].mean((0, 1)))))
            )
    assert len(bins) == 30
    assert_close(head(features[None])[0], apply_linear(head.classify, torch.cat(bins)))


def test_additive_attention_and_conv_block():
    block, encoder = create_branch("additive", M2ehSettings(**M2EH), False).eval().stages[0][0].blocks
    features, attention = torch.randn(1, 8, 2, 3), encoder.attn
    tokens = features[0].flatten(1).T
    queries, keys = (
        [(v := apply_linear(layer, token)) / v.norm() for token in tokens]
        for layer in (attention.to_query, attention.to_key)
    )
    alpha = torch.stack([query @ attention.w_g[:, 0] / math.sqrt(8) for query in queries])
    pooled = sum(weight * query for weight, query in zip(alpha / alpha.norm(), queries, strict=True))
    expected = [
        apply_linear(attention.final, apply_linear(attention.proj, pooled * k) + q)
        for q, k in zip(queries, keys, strict=True)
    ]
    assert_close(attention(features)[0].flatten(1).T, torch.stack(expected))
    assert_close(
        block(features), features + block.pwconv2(functional.gelu(block.pwconv1(block.norm(block.dwconv(features)))))
    )


def test_m2eh_loss():
    network, labels = networks.create("m2eh-t", **M2EH, branch_loss=[0.1, 0.2, 0.3]), torch.tensor([0, 1])
    outputs = network.outputs(torch.randn(2, 3, 96, 96))
    branches = sum(
        weight * compute_log_loss(head, labels) for weight, head in zip((0.1, 0.2, 0.3), outputs.heads, strict=True)
    )
    assert network.loss(outputs, labels).item() == pytest.approx(
        compute_log_loss(outputs.logits, labels) + branches, rel=1e-5
    )


@pytest.mark.parametrize(("name", "weights"), [("swin", SWIN_WEIGHTS), ("convnext", CONVNEXT_WEIGHTS)])
def test_pretrained_branches_reproduce_timm(name, weights):
    image, original = (
        torch.randn(1, 3, 224, 224),
        timm.create_model(next(iter(weights.values())), pretrained=True).eval(),
    )
    branch = create_branch(name, M2ehSettings(preset="reference"), pretrained=True).eval()
    assert_close(branch(image).flatten(1), original(image), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("columns", [8, 19])
def test_feature_localisation(columns):
    module, features = FeatureLocalisation(3, columns, 4, 4, 0.5, 0.3).eval(), torch.randn(1, 3, 5, columns)
    module.score.bias.zero_()
    stripes = [features[..., i * columns // 4 : (i + 1) * columns // 4] for i in range(4)]
    scores = torch.stack([module.score(stripe).clamp(min=0).mean() for stripe in stripes])
    weights = scores.exp() / scores.exp().sum()
    boosted = torch.cat([stripe + 0.5 * weight * stripe for stripe, weight in zip(stripes, weights, strict=True)], 3)
    suppressed = torch.cat([stripe * (0.7 if i == weights.argmax() else 1) for i, stripe in enumerate(stripes)], 3)
    assert_close(module(features), (module.project(boosted), suppressed))


def test_a_tie_suppresses_only_the_first_stripe():
    module = FeatureLocalisation(1, 4, 4, 4, 0.5, 0.5).eval()
    assert module(torch.ones(1, 1, 1, 4))[1].flatten().tolist() == [0.5, 1, 1, 1]


def test_correlation_guided_fusion():
    maps = [torch.randn(1, 4, side, side) for side in (3, 2, 1)]
    pixels = [features[0].flatten(1).T for features in maps]
    for vectors, fused in zip(pixels, fuse_by_correlation(maps, 0.7), strict=True):
        for pixel, result in zip(vectors, fused[0].flatten(1).T, strict=True):
            gathered = 0
            for other in (other for other in pixels if other is not vectors):
                weights = torch.stack([(-pixel @ other_pixel).exp() for other_pixel in other])
                gathered += sum(
                    weight * other_pixel for weight, other_pixel in zip(weights / weights.sum(), other, strict=True)
                )
            assert_close(result, pixel + 0.7 * gathered)


def test_global_attention():
    module, first = GlobalAttention(32).eval(), torch.randn(1, 32, 3, 3)
    second = first.clone()
    for y, x in product(range(3), range(3)):
        second[0, :, y, x] *= apply_linear(
            module.channel[2], apply_linear(module.channel[0], first[0, :, y, x]).clamp(min=0)
        ).sigmoid()
    assert_close(module(first), second * module.expand(functional.channel_shuffle(module.squeeze(second), 4)).sigmoid())


def test_fine_grained_pooling_prediction_and_loss():
    assert pool_top_k(torch.arange(9.0).view(1, 1, 3, 3)).item() == 6
    network, labels = networks.create("finegrained", **FINEGRAINED), torch.tensor([0, 1, 1])
    outputs = network.outputs(torch.randn(3, 3, 64, 64))
    assert_close(outputs.logits.softmax(1), sum(head.softmax(1) for head in outputs.heads) / 3)
    assert network.loss(outputs, labels).item() == pytest.approx(
        sum(compute_log_loss(head, labels) for head in outputs.heads), rel=1e-5
    )


def test_routing_by_agreement():
    votes = torch.randn(1, 2, 5, 4)
    for vectors, result in zip(votes[0], route_votes(votes)[0], strict=True):
        logits = torch.zeros(5, 4)
        for _ in range(2):
            total = (logits.exp() / logits.exp().sum(0) * vectors).sum(0)
            output = total * total.norm() / (1 + total.norm() ** 2)
            logits = logits + vectors * output
        assert_close(result, output)
