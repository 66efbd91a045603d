import numpy as np
import pytest

from facetell.errors import FacetellError
from facetell.faces import mtcnn_graphs
from facetell.runtime import create_session


@pytest.mark.parametrize(("class_name", "input_size"), [("PNet", (37, 50)), ("RNet", (24, 24)), ("ONet", (48, 48))])
def test_graph_matches_facenet_pytorch(class_name, input_size, monkeypatch):
    import facenet_pytorch
    import torch

    from facetell.networks.checkpoints import load_state_dict

    monkeypatch.setattr(torch, "load", load_state_dict)
    pixels = np.random.default_rng(0).uniform(-1, 1, (2, 3, *input_size)).astype(np.float32)
    *regressions, probabilities = getattr(facenet_pytorch, class_name)().eval()(torch.from_numpy(pixels))
    outputs = create_session(mtcnn_graphs.read_mtcnn_graph(class_name.lower())).run(None, {"pixels": pixels})
    for actual, expected in zip(outputs, [*regressions, probabilities[:, 1:]], strict=True):
        np.testing.assert_allclose(actual, expected.detach().numpy(), atol=1e-4)


def test_missing_graph_raises_facetell_error(tmp_path, monkeypatch):
    monkeypatch.setattr(mtcnn_graphs, "GRAPH_DIRECTORY", tmp_path)
    with pytest.raises(FacetellError, match="install it again"):
        mtcnn_graphs.read_mtcnn_graph("pnet")
