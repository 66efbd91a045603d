"""Readers only list files, so empty files stand in for media here."""

import json
from collections import Counter

import pytest

from facetell.datasets.inventory import Inventory
from facetell.datasets.layouts.celebdf import TEST_LIST, read_test_list
from facetell.datasets.manifest import read_manifest
from facetell.datasets.preparation import PrepareSettings
from facetell.datasets.prepare import list_dataset
from facetell.datasets.splits import find_split_leaks, split_by_group
from facetell.errors import DataError


def create_tree(root, *names, **texts):
    for name, text in [*((name, "") for name in names), *texts.items()]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def list_samples(root, **settings):
    (listing,) = list_dataset(root, PrepareSettings(**settings))
    directory = root if root.is_dir() else root.parent
    samples = {entry.sample.path.relative_to(directory).as_posix(): entry.sample for entry in listing.entries}
    assert not find_split_leaks(samples.values())
    return listing, samples


def list_skipped(listing):
    return [(path.name, reason.partition(":")[0]) for path, reason in listing.skipped]


@pytest.mark.parametrize(
    ("video_template", "mask_name", "mask_count"),
    [("videos/{}.mp4", "masks/videos/002_001.mp4", 2), ("frames/{}/000.png", "c23/masks/002_001/000.png", 1)],
    ids=["published", "DeepfakeBench"],
)
def test_faceforensics_layout(tmp_path, video_template, mask_name, mask_count):
    videos = {
        "original_sequences/youtube/c23": ["001", "002", "003"],
        "manipulated_sequences/Face2Face/c23": ["002_001", "003_004"],
        "manipulated_sequences/Deepfakes/raw": ["002_001"],
        "original_sequences/actors/c40": ["01__hug"],
        "manipulated_sequences/DeepFakeDetection/c40": ["01_07__hug__XYZ"],
    }
    names = [f"{directory}/{video_template.format(name)}" for directory in videos for name in videos[directory]]
    splits = {"splits/test.json": '[["002", "001"]]', "splits/val.json": "[[3, 4]]"}
    create_tree(tmp_path, *names, f"manipulated_sequences/Face2Face/{mask_name}", **splits)
    listing, samples = list_samples(tmp_path)
    assert sorted((s.source, s.method, s.label, s.split, s.group, s.pair) for s in samples.values()) == [
        ("dfd", "", 0, "test", "dfd-actor01", "dfd-01__hug-c40"),
        ("dfd", "DeepFakeDetection", 1, "test", "dfd-actor01", "dfd-01__hug-c40"),
        ("ffpp", "", 0, "test", "ffpp-001_002", "ffpp-001-c23"),
        ("ffpp", "", 0, "test", "ffpp-001_002", "ffpp-002-c23"),
        ("ffpp", "", 0, "val", "ffpp-003_004", "ffpp-003-c23"),
        ("ffpp", "Deepfakes", 1, "test", "ffpp-001_002", "ffpp-002-raw"),
        ("ffpp", "Face2Face", 1, "test", "ffpp-001_002", "ffpp-002-c23"),
        ("ffpp", "Face2Face", 1, "val", "ffpp-003_004", "ffpp-003-c23"),
    ]
    assert [entry.sample.pair for entry in listing.entries if entry.mask] == ["ffpp-002-c23"] * mask_count
    assert (tmp_path / "original_sequences/youtube/c23/videos/004.mp4", "missing") in listing.skipped
    causes = Counter(reason for _, reason in list_samples(tmp_path, compression="c23")[0].skipped)
    assert causes["not of compression c23"] == 3


def create_celebdf(root, test_list):
    """Twelve people with three videos each; each even-numbered person is swapped with the next."""
    reals = [f"Celeb-real/id{person}_000{scene}.mp4" for person in range(12) for scene in range(3)]
    fakes = [f"Celeb-synthesis/id{person}_id{person + 1}_0000.mp4" for person in range(0, 12, 2)]
    return create_tree(root, *reals, *fakes, "Youtube-real/00001.mp4", **{TEST_LIST: test_list})


def test_celebdf_layout(tmp_path):
    test_list = "1 YouTube-real/00001.mp4\r\n0 Celeb-synthesis/id0_id1_0000.mp4\r\n1 Celeb-real/id99_0000.mp4"
    listing, samples = list_samples(create_celebdf(tmp_path, test_list))
    assert {name: sample.label for name, sample in samples.items() if sample.split == "test"} == {
        "Youtube-real/00001.mp4": 0,
        "Celeb-synthesis/id0_id1_0000.mp4": 1,
    }
    assert samples["Celeb-synthesis/id2_id3_0000.mp4"].pair == samples["Celeb-real/id2_0000.mp4"].pair
    assert list_skipped(listing) == [("id99_0000.mp4", "missing"), ("id0_0000.mp4", "would leak")]
    assert "2 people on both sides" in listing.notes[0]
    train_and_val = [sample for sample in samples.values() if sample.split != "test"]
    assert {sample.split for sample in train_and_val} == {"train", "val"}
    assert not find_split_leaks(train_and_val, include_identities=True)


@pytest.mark.parametrize("seed", range(3))
def test_generated_celebdf_splits_share_no_person(tmp_path, seed):
    samples = list(
        list_samples(create_celebdf(tmp_path, "1 YouTube-real/00001.mp4"), own_splits=True, seed=seed)[1].values()
    )
    for split_samples in (samples, split_by_group(samples, {"train": 0.63, "val": 0.07, "test": 0.3}, seed)):
        people = {(part, s.split) for s in split_samples for part in s.video.split("_") if part.startswith("id")}
        assert len(people) == 12 and {split for _, split in people} == {"train", "val", "test"}


def test_celebdf_plus_plus_layout(tmp_path):
    fakes = [
        "Celeb-synthesis/FaceSwap/BlendFace/id3_id28_0001.mp4",
        "Celeb-synthesis/FaceReenact/DaGAN/id3_id28_0001.mp4",
        "Celeb-synthesis/TalkingFace/SadTalker/id3_0001_test_id08701_8NPs-erA.mp4",
    ]
    create_tree(tmp_path, *fakes, **{TEST_LIST: "".join(f"0 {name}\n" for name in fakes)})
    assert sorted((s.method, s.family, s.split, s.pair) for s in list_samples(tmp_path)[1].values()) == [
        ("BlendFace", "swap", "test", "celebdf-id3_0001"),
        ("DaGAN", "reenactment", "test", "celebdf-id3_0001"),
        ("SadTalker", "animation", "test", "celebdf-id3_0001"),
    ]


def test_celebdf_versions_are_split_together(tmp_path):
    create_celebdf(tmp_path / "v1", "1 Celeb-real/id1_0001.mp4")
    create_celebdf(tmp_path / "v2", "1 Celeb-real/id5_0001.mp4")
    listing, samples = list_samples(tmp_path)
    assert sorted(sample.source for sample in samples.values() if sample.split == "test") == ["v1", "v2"]
    assert list_skipped(listing) == [("id5_0001.mp4", "would leak"), ("id1_0001.mp4", "would leak")]


@pytest.mark.parametrize(
    ("test_list", "message"),
    [("0 YouTube-real/00001.mp4", "line 1: expected '1 <real video>'"), ("", "lists no videos")],
)
def test_invalid_celebdf_list_is_rejected(tmp_path, test_list, message):
    with pytest.raises(DataError, match=message):
        list_samples(create_celebdf(tmp_path, test_list))


@pytest.mark.parametrize(("parent", "template"), [("", "{}.mp4"), ("train/", "frames/{}/0.png")])
def test_dfdc_layout(tmp_path, parent, template):
    texts = {"test/labels.csv": "filename,label\nt.mp4,1\nu.mp4,0\n", "test/metadata.json": '{"t.mp4": {"is_fake": 1}}'}
    names = [f"test/{template.format(name)}" for name in ("t", "extra")]
    for part in (0, 1):
        rows = {f"r{part}.mp4": {"label": "REAL"}, f"f{part}.mp4": {"label": "FAKE", "original": f"r{part}.mp4"}}
        texts[f"{parent}dfdc_train_part_{part}/metadata.json"] = json.dumps(rows)
        names += [f"{parent}dfdc_train_part_{part}/{template.format(name[:2])}" for name in rows]
    listing, samples = list_samples(create_tree(tmp_path, *names, **texts))
    videos = {sample.video: sample for sample in samples.values()}
    assert [(videos[name].label, videos[name].pair) for name in ("r0", "f0")] == [(0, "dfdc-r0"), (1, "dfdc-r0")]
    assert sorted(sample.split for sample in samples.values()) == ["test", "train", "train", "val", "val"]
    assert (videos["t"].label, videos["t"].split) == (1, "test")
    assert [reason for _, reason in listing.skipped] == ["missing", "without a label"]


def test_dfdc_labels_beside_training_metadata_stay_training(tmp_path):
    texts = {"metadata.json": '{"a.mp4": {"label": "REAL"}}', "labels.csv": "filename,label\na.mp4,0\nb.mp4,1\n"}
    samples = list_samples(create_tree(tmp_path / "videos", "a.mp4", "b.mp4", **texts))[1]
    assert [sample.split for sample in samples.values()] == ["train", "train"]


@pytest.mark.parametrize(
    "texts",
    [
        {"labels.csv": "filename,label\na.mp4,0\nA.mp4,1\n"},
        {"metadata.json": '{"a.mp4": {"label": "REAL"}, "a.mp4": {"label": "FAKE"}}'},
        {"metadata.json": '{"a.mp4": {"label": "REAL"}}', "labels.csv": "filename,label\na.mp4,1\n"},
    ],
)
def test_video_with_opposite_labels_is_rejected(tmp_path, texts):
    with pytest.raises(DataError, match=r"(?i)a\.mp4.* (another label|twice)"):
        list_samples(create_tree(tmp_path, "a.mp4", **texts))


CLASS_DIRECTORIES = "real and fake directories"
NAMED_LAYOUTS = [
    ("UADFV", {"real/0000.mp4": (0, "train", ""), "fake/0000_fake.mp4": (1, "train", "")}),
    ("WildDeepfake", {"real_test/1.tar.gz": (0, "test", ""), "fake_train/1.tar.gz": (1, "train", "")}),
    ("DiFF", {"test/T2I/SDXL/id1/a.png": (1, "test", "T2I/SDXL"), "val/real/a.png": (0, "val", "")}),
    ("HybridGenFace", {"test/256/real/a.png": (0, "test", ""), "test/256/e4s/a.png": (1, "test", "E4S")}),
    (CLASS_DIRECTORIES, {"Test/REAL/a.png": (0, "test", ""), "dev/fake/x/b.mp4": (1, "val", "")}),
    (CLASS_DIRECTORIES, {"test/gan/0_real/a.png": (0, "test", ""), "val/1_fake/b.png": (1, "val", "")}),
    (CLASS_DIRECTORIES, {"images/test/real/a.png": (0, "test", ""), "images/fake/val/images/b.png": (1, "val", "")}),
]


@pytest.mark.parametrize(("name", "expected"), NAMED_LAYOUTS)
@pytest.mark.parametrize("parent", ["", "download/v1/"])
def test_layouts_of_directory_names(tmp_path, name, expected, parent):
    create_tree(tmp_path / parent, *expected)
    listing, samples = list_samples(tmp_path)
    assert listing.name == name
    assert {path.removeprefix(parent): (s.label, s.split, s.method) for path, s in samples.items()} == expected


@pytest.mark.parametrize(
    "files",
    [
        {"original_sequences/youtube/c23/videos/001.mp4": ""},
        {"original_sequences/youtube/c23/frames/001/0.png": ""},
        {"Celeb-real/id0_0000.mp4": "", "Celeb-synthesis/id0_id1_0000.mp4": ""},
        {"dfdc_train_part_0/a.mp4": "", "dfdc_train_part_0/metadata.json": '{"a.mp4": {"label": "REAL"}}'},
        {"a.png": "", "manifest.csv": "path,label\na.png,0\n"},
        *(dict.fromkeys(names, "") for _, names in NAMED_LAYOUTS),
    ],
    ids=lambda files: next(iter(files)),
)
def test_unknown_directory_is_reported_in_every_layout(tmp_path, files):
    unknown_names = ["holdout/more.zip", "holdout/real/a.png", "holdout/x.mp4"]
    listing, _ = list_samples(create_tree(tmp_path, *unknown_names, **files))
    assert Inventory(tmp_path).list_uncovered({entry.sample.path for entry in listing.entries}) == [
        (tmp_path / name, "outside any known layout: in holdout/") for name in unknown_names
    ]


def test_manifest_without_groups_is_split_by_source_video(tmp_path):
    labels = {f"{index:03}.mp4": 0 for index in range(20)} | {f"{i:03}_{i + 1:03}.mp4": 1 for i in range(0, 20, 2)}
    manifest = "path,label\n" + "".join(f"{name},{label}\n" for name, label in labels.items())
    samples = list_samples(create_tree(tmp_path, *labels, **{"list.csv": manifest}) / "list.csv")[1]
    assert len({(part, sample.split) for sample in samples.values() for part in sample.path.stem.split("_")}) == 20
    assert Counter(sample.split for sample in samples.values()) == {"train": 24, "val": 3, "test": 3}


def test_separate_reals_follow_their_persons_fakes(tmp_path):
    create_tree(tmp_path, "diff/test/FS/m/ann/0.png", "diff/val/FS/m/bob/0.png")
    create_tree(tmp_path / "reals", "ann/0.png", "bob/0.png")
    (listing,) = list_dataset(tmp_path / "diff", PrepareSettings(reals=tmp_path / "reals"))
    assert [entry.sample.split for entry in listing.entries if not entry.sample.label] == ["test", "val"]


def test_unknown_layout_error_lists_expected_layouts(tmp_path):
    with pytest.raises(DataError, match=r"(?s)Expected.*original_sequences.*real/ and fake/"):
        list_samples(create_tree(tmp_path, "holiday/a.mp4"))


def test_corpus_videos_get_their_published_labels_and_splits(corpus):
    listings = list_dataset(corpus / "videos", PrepareSettings())
    actual = {e.sample.path: (e.sample.label, e.sample.split) for listing in listings for e in listing.entries}
    assert actual == {
        sample.path: (sample.label, "test" if "actors" in sample.path.parts else sample.split)
        for sample in read_manifest(corpus / "videos.csv")
    }
    test_videos = read_test_list(corpus / "videos" / "Celeb-DF-v2" / TEST_LIST)
    assert Counter("synthesis" in name for name in test_videos) == {False: 178, True: 340}
