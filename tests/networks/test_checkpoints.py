import fractions

import pytest
import torch

from facetell.errors import FacetellError
from facetell.networks.checkpoints import load_state_dict

both_formats = pytest.mark.parametrize("is_zip", [False, True], ids=["legacy", "zip"])


def save_checkpoint(path, content, is_zip):
    torch.save(content, path, _use_new_zipfile_serialization=is_zip)
    return path


@both_formats
def test_tensors_round_trip(tmp_path, is_zip):
    matrix = torch.arange(12.0).reshape(3, 4)
    expected = torch.nn.BatchNorm1d(3).state_dict() | {
        "transposed": matrix.T,
        "slice": matrix[1:, 2:],
        "half": matrix.half(),
        "empty": torch.zeros(0, 3),
        "parameter": torch.nn.Parameter(matrix),
    }
    for content in (expected, {"epoch": 3, "state_dict": expected}):
        actual = load_state_dict(save_checkpoint(tmp_path / "weights.pth", content, is_zip))
        torch.testing.assert_close(actual, dict(expected), rtol=0, atol=0)


@both_formats
def test_other_classes_are_refused(tmp_path, is_zip):
    path = save_checkpoint(tmp_path / "weights.pth", {"weight": fractions.Fraction(1, 2)}, is_zip)
    with pytest.raises(FacetellError, match=r"fractions\.Fraction"):
        load_state_dict(path)


@both_formats
@pytest.mark.parametrize("end", [0, 100, -8])
def test_truncated_file_raises_facetell_error(tmp_path, is_zip, end):
    path = save_checkpoint(tmp_path / "weights.pth", {"weight": torch.ones(100)}, is_zip)
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(FacetellError, match="not a readable PyTorch state dict"):
        load_state_dict(path)
