import shutil
import sys
from collections import Counter

import numpy as np
import pytest
import yaml

from facetell.augmentation.blending import create_self_blend
from facetell.datasets.audit import audit_samples
from facetell.datasets.manifest import read_crop_config, read_manifest
from facetell.datasets.preparation import PRESETS
from facetell.datasets.selection import Selection
from facetell.errors import DataError, FacetellError
from facetell.faces.crop import CropConfig
from facetell.faces.detection import create_face_detector
from facetell.media.image import read_image
from facetell.synthesis.builder import ForgeSettings, forge_dataset
from facetell.synthesis.controls import read_fake_with_control
from facetell.synthesis.generators import create_autoencoder_generator
from facetell.synthesis.portraits import load_portrait
from facetell.synthesis.quality import compute_psnr
from tests.support.commands import run_command
from tests.support.media import HOPPER, save_image

INVERT_SCRIPT = """
import sys
from PIL import Image, ImageOps
assert Image.open(sys.argv[3]).size == (112, 112)
ImageOps.invert(Image.open(sys.argv[1])).save(sys.argv[2])
"""
COPY_SCRIPT = "import sys; from PIL import Image; Image.open(sys.argv[1]).save(sys.argv[2])"


def list_pairs(samples):
    reals = {sample.pair: sample for sample in samples if not sample.label}
    return [(reals[sample.pair], sample) for sample in samples if sample.label]


def write_program_recipe(directory, script, output_name="fake.png"):
    recipe = {
        "method": "Script",
        "family": "gan",
        "folder": str(directory),
        "source": {"align": "arcface", "size": 112, "file": "src/a.png"},
        "command": [sys.executable, "-c", script, "{target}", f"{{out}}/{output_name}", "src/a.png"],
    }
    (directory / "program.yaml").write_text(yaml.safe_dump(recipe))
    return str(directory / "program.yaml")


def test_forged_dataset_is_leak_free_and_recorded(portraits, tmp_path):
    (tmp_path / "occluded.txt").write_text("\ufeff# glasses\r\n00\r\n", encoding="utf-8")
    output = tmp_path / "out"
    run_command(
        "forge", portraits, "--out", output, "--size", 64, "--size", 128, "--exclude", tmp_path / "occluded.txt"
    )
    samples, skipped = read_manifest(output / "manifest.csv"), (output / "skipped.csv").read_text()
    for line in ("00.png,excluded", "tilted.png,not frontal", "two.png,several", "blurred.png,blurred", "wall.png,no"):
        assert line in skipped
    splits = {sample.extra["target_image"]: sample.split for sample in samples if not sample.label}
    assert Counter(splits.values()) == {"train": 16, "val": 2, "test": 2}
    assert Counter(sample.method for sample in samples) == {"": 40, "self-blend": 40, "warp-blend": 40}
    for real, fake in list_pairs(samples):
        assert splits[fake.extra["source_image"]] == fake.split == real.split
        assert (fake.extra["source_image"] == fake.extra["target_image"]) == (fake.method == "self-blend")
        assert (fake.extra["synthetic"], real.extra["synthetic"]) == ("true", "false") and fake.extra["seed"].isdigit()
        assert 10 < compute_psnr(real.read_image(), fake.read_image()) < 60
        assert fake.read_mask().shape == fake.read_image().shape[:2] == (int(fake.extra["size"]),) * 2
        assert fake.read_mask().any() and (abs(fake.parse_landmarks() - 0.5) < 0.5).all()
    assert Selection(manifest=output).read_crop_config() == CropConfig(size=128)


def test_preset_cuts_crops_as_the_paper_recipe(portraits, tmp_path):
    for name in ("00.png", "02.png", "04.png"):
        shutil.copy(portraits / name, tmp_path / name)
    output = tmp_path.with_name(f"{tmp_path.name}-out")
    run_command("forge", tmp_path, "--out", output, "--preset", "m2eh", "--method", "self-blend")
    assert read_crop_config(output / "manifest.csv") == PRESETS["m2eh"].crop
    assert {sample.extra["crop_scale"] for sample in read_manifest(output / "manifest.csv")} == {"1.30"}


@pytest.mark.parametrize("output_name", ["fake.png", "fake.jpg"])
def test_copying_generator_is_at_chance(portraits, tmp_path, output_name):
    settings = ForgeSettings(methods=[write_program_recipe(tmp_path, COPY_SCRIPT, output_name)], sizes=[128])
    samples = forge_dataset(portraits, tmp_path / "out", settings).samples
    assert len(samples) == 40 and {sample.source for sample in samples} == {"forged-Script"}
    assert all(np.array_equal(real.read_image(), fake.read_image()) for real, fake in list_pairs(samples))
    assert max(audit_samples(samples, tmp_path).shortcuts.values()) <= 0.55


def test_failed_program_is_quoted_and_build_resumes(portraits, tmp_path):
    settings = ForgeSettings(methods=[write_program_recipe(tmp_path, "exit('no weights')")], sizes=[64])
    with pytest.raises(FacetellError, match="status 1: no weights"):
        forge_dataset(portraits, tmp_path / "out", settings)
    write_program_recipe(tmp_path, INVERT_SCRIPT)
    summary = forge_dataset(portraits, tmp_path / "out", settings)
    pairs = list_pairs(summary.samples)
    assert len(pairs) == 20 and not list((tmp_path / "src").iterdir())
    assert all(compute_psnr(255 - fake.read_image(), real.read_image()) > 25 for real, fake in pairs)
    assert any(path.name == "copy.png" and "a copy" in reason for path, reason in summary.skipped)


def test_imports_get_matching_reals_unless_they_would_leak(portraits, tmp_path):
    for index in range(20):
        save_image(tmp_path / "e4s" / f"{index}.png", 255 - read_image(portraits / f"{index:02}.png")[::2, ::2])
    rows = "".join(f"e4s\\{index}.png;{index:02}.PNG;05\n" for index in range(20))
    (tmp_path / "pairs.csv").write_text("Path;Target;Source\n" + rows)
    settings = ForgeSettings(methods=[], imports=[tmp_path / "pairs.csv"], sizes=[32])
    summary = forge_dataset(portraits, tmp_path / "out", settings)
    pairs = list_pairs(summary.samples)
    assert len({fake.split for _, fake in pairs}) == 1 and len(summary.samples) == 2 * len(pairs)
    assert len(pairs) + sum("would leak" in reason for _, reason in summary.skipped) == 20
    assert {(fake.method, fake.family, fake.extra["generated_px"]) for _, fake in pairs} == {("E4S", "gan", "192")}
    assert all(compute_psnr(255 - fake.read_image(), real.read_image()) > 25 for real, fake in pairs)


def test_portraits_of_one_person_share_a_split(portraits, tmp_path):
    for index in range(10):
        save_image(tmp_path / "in" / f"person{index // 2}" / f"{index}.png", read_image(portraits / f"{index:02}.png"))
    samples = forge_dataset(
        tmp_path / "in", tmp_path / "out", ForgeSettings(methods=["self-blend"], sizes=[32])
    ).samples
    assert len({(sample.extra["target_image"].partition("/")[0], sample.split) for sample in samples}) == 5


@pytest.mark.parametrize(
    ("name", "image", "message"), [("a.webp", HOPPER, "write PNG or JPEG"), ("a.png", HOPPER[:99], "not framed like")]
)
def test_fake_without_a_fair_control_is_rejected(tmp_path, name, image, message):
    with pytest.raises(DataError, match=message):
        read_fake_with_control(save_image(tmp_path / name, image), HOPPER)


def test_autoencoder_reconstructs_its_control(portraits):
    portrait = load_portrait(portraits / "00.png", "00.png", create_face_detector())
    forgery = create_autoencoder_generator().generate(portrait, portrait, CropConfig(size=68), 0)
    assert forgery.control.shape == (64, 64, 3) and 18 < compute_psnr(forgery.crop, forgery.control) < 45


@pytest.mark.parametrize("seed", range(5))
def test_self_blend_repeats_with_its_seed(seed):
    first, second = (create_self_blend(HOPPER, np.random.default_rng(seed)) for _ in range(2))
    assert (first.image == second.image).all() and (first.image != HOPPER).any()
    assert 0.1 < (first.mask > first.mask.max() / 2).mean() < 0.55
