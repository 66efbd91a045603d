"""MTCNN's three networks, which hatch_build.py converts to ONNX when the package is built."""

from pathlib import Path

from facetell.errors import FacetellError

GRAPH_DIRECTORY = Path(__file__).with_name("graphs")


def read_mtcnn_graph(network_name: str) -> bytes:
    """Return the graph of `network_name`. Each outputs box offsets first and the face probability last.

    `pnet` scores every 12 px window at a stride of 2, `rnet` 24 px patches, and `onet` 48 px patches, with landmarks.
    """
    path = GRAPH_DIRECTORY / f"{network_name}.onnx"
    try:
        return path.read_bytes()
    except FileNotFoundError as error:
        raise FacetellError(f"{path} is missing. Installing facetell generates it, so install it again.") from error
