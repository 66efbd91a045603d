import json
import shutil

import onnx
import pytest

from facetell import Scanner
from facetell.errors import BundleError, SettingsError
from facetell.files import compute_sha256
from facetell.inference.bundle import CARD, GRAPH, SHIPPED, open_bundle
from facetell.inference.card import read_card, write_card
from facetell.report.model_card import render_model_card
from tests.support.bundles import FORMAT_1_BUNDLE
from tests.support.media import EXAMPLES


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(FORMAT_1_BUNDLE, tmp_path / "copy")


def reseal_card(directory, **changes):
    card = read_card(directory / CARD)
    write_card(
        directory / CARD,
        card.model_copy(update={"checksums": card.checksums | {GRAPH: compute_sha256(directory / GRAPH)}, **changes}),
    )


def edit_card(directory, **changes):
    (directory / CARD).write_text(json.dumps(json.loads((directory / CARD).read_text()) | changes))


def link_graph_outside(directory):
    (directory / GRAPH).rename(directory.parent / GRAPH)
    (directory / GRAPH).symlink_to(directory.parent / GRAPH)


def use_external_data(directory):
    onnx.save(
        onnx.load(directory / GRAPH),
        directory / GRAPH,
        save_as_external_data=True,
        location="elsewhere.bin",
        size_threshold=0,
    )
    reseal_card(directory)


def use_custom_operator(directory):
    model = onnx.load(directory / GRAPH)
    model.graph.node[0].domain = "com.microsoft"
    onnx.save(model, directory / GRAPH)
    reseal_card(directory)


def write_invalid_graph(directory):
    (directory / GRAPH).write_bytes(b"not a graph")
    reseal_card(directory)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (
            lambda directory: (directory / GRAPH).write_bytes((directory / GRAPH).read_bytes() + b"\0"),
            "model.onnx was changed",
        ),
        (lambda directory: edit_card(directory, name="other"), "card.json was changed"),
        (lambda directory: edit_card(directory, format=3), "has format 3, but this facetell reads up to 2"),
        (lambda directory: (directory / CARD).write_text("{"), "not valid JSON"),
        (lambda directory: (directory / GRAPH).unlink(), "has no model.onnx"),
        (
            lambda directory: reseal_card(
                directory, input=read_card(directory / CARD).input.model_copy(update={"size": 64})
            ),
            "do not match",
        ),
        (link_graph_outside, "leads out of its bundle"),
        (use_external_data, "data in another file"),
        (use_custom_operator, "non-standard operator"),
        (write_invalid_graph, "model.onnx is refused"),
    ],
)
def test_corrupt_bundle_is_refused_with_its_cause(directory, corrupt, message):
    corrupt(directory)
    with pytest.raises(BundleError, match=message):
        Scanner(directory)


@pytest.mark.parametrize(
    "changes",
    [
        {"name": "os:system"},
        {"settings": {"trunk": "local-dir:/"}},
        {"settings": {"trunk": "resnet18", "options": {"checkpoint_path": "other.pth"}}},
    ],
)
def test_card_cannot_name_code_or_other_files(directory, changes):
    from facetell.training.weights import load_bundle_network

    reseal_card(directory, architecture=read_card(directory / CARD).architecture.model_copy(update=changes))
    with pytest.raises(BundleError, match=r"needs the code|outside it"):
        load_bundle_network(open_bundle(directory))


def test_hub_bundle_may_link_to_blobs_outside_its_repository(directory, tmp_path, monkeypatch):
    snapshot, requests = tmp_path / "hub" / "models--owner--name" / "snapshots" / "abc", []
    snapshot.mkdir(parents=True)
    repository_blobs = snapshot.parents[1] / "blobs"
    repository_blobs.mkdir()
    for blob in shutil.copytree(directory, tmp_path / "hub" / "blobs" / "ab").iterdir():
        (repository_blobs / blob.name).symlink_to(blob)
        (snapshot / blob.name).symlink_to(repository_blobs / blob.name)
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda name, revision, **_: requests.append((name, revision)) or snapshot
    )
    with pytest.raises(SettingsError, match="no bundle at 'owner/name'"):
        Scanner("owner/name")
    assert Scanner("hf:owner/name@v2").card.name == "linear"
    assert requests == [("owner/name", "v2")]

    (snapshot / GRAPH).unlink()
    (snapshot / GRAPH).symlink_to(directory / GRAPH)
    with pytest.raises(BundleError, match="leads out of its bundle"):
        Scanner("hf:owner/name@v2")


def test_format_1_bundle_keeps_its_digest_and_scores():
    """The expected values are those of the release that wrote the sample."""
    scanner = Scanner(FORMAT_1_BUNDLE)
    assert scanner.card.identity == "linear@e49c20d1d4a7"
    scores = [
        scanner.scan(EXAMPLES / "grace-hopper.jpg", cropped=cropped).fake_probability for cropped in (False, True)
    ]
    assert scores == pytest.approx([0.071247, 0.726796], abs=1e-3)


def test_format_2_fields_survive_a_round_trip_and_change_the_digest(directory):
    original = read_card(directory / CARD)
    reseal_card(directory, framing_scales=())
    assert json.loads((directory / CARD).read_text())["format"] == 2
    assert read_card(directory / CARD).tta_crop_configs == [original.crop]
    assert read_card(directory / CARD).identity != original.identity


def test_shipped_bundle_is_small_and_its_card_is_current():
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) <= 95e6
    card = open_bundle().card
    assert "research use only" in card.terms
    assert (EXAMPLES.parent / "docs" / "model-card.md").read_text(encoding="utf-8") == render_model_card(card)
