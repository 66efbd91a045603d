from collections import defaultdict
from pathlib import Path

import pytest

from facetell.datasets.grouping import infer_groups
from facetell.datasets.manifest import Sample


def group_files(names):
    paths = [Path(name) for name in names]
    samples = [Sample(path, int(path.parts[0] == "fake")) for path in paths]
    return infer_groups(samples, [(*path.parts[1:-1], path.stem) for path in paths])


@pytest.mark.parametrize(
    "templates",
    [
        ["real/{n}.jpg", "fake/00{n}.png"],
        ["real/real_{n}.jpg", "fake/fake_{n}.jpg"],
        ["real/clip{n}.mp4", "fake/clip{n}_swapped.mp4", "fake/simswap_clip{n}.mp4"],
        ["real/{n}0.mp4", "real/{n}1.mp4", "fake/{n}0_{n}1.mp4"],
        ["real/{n}0.jpg", "real/{n}1.jpg", "fake/{n}0_{n}1.jpg"],
        ["real/youtube/{n}0.mp4", "real/youtube/{n}1.mp4", *(f"fake/{m}/{{n}}0_{{n}}1.mp4" for m in "ABC")],
        ["real/id{n}0_0001.mp4", "real/id{n}0_0002.mp4", "real/id{n}1_0001.mp4", "fake/id{n}0_id{n}1_0001.mp4"],
        ["real/{n}0__hug.mp4", "fake/{n}0_99__hug__XYZ.mp4"],
        ["real/person{n}/a/1.png", "real/person{n}/b/1.png", "fake/person{n}/1.mp4"],
        ["real/{n}/1.png", "real/{n}/2.png", "fake/{n}_x/1.png", "fake/{n}_x/2.png"],
        ["real/{n}_0001.jpg", "real/{n}_0002.jpg", "fake/{n}_99_0001.jpg", "fake/{n}_99_0002.jpg"],
    ],
    ids=lambda templates: templates[-1],
)
def test_related_names_share_a_group_and_others_do_not(templates):
    expected = [{template.format(n=index) for template in templates} for index in range(1, 7)]
    groups = defaultdict(set)
    for sample in group_files(sorted(set.union(*expected))):
        groups[sample.group].add(sample.path.as_posix())
    assert sorted(map(sorted, groups.values())) == sorted(map(sorted, expected))


def test_counters_in_image_names_link_nothing():
    names = [name for index in range(9) for name in (f"real/IMG_{index}.jpg", f"fake/seed_{index}.jpg")]
    assert len({sample.group for sample in group_files(names)}) == len(names)


def test_directory_of_fakes_named_after_originals_is_a_method():
    assert group_files(["real/000.mp4", "fake/Deepfakes/000_003.mp4"])[1].method == "Deepfakes"
