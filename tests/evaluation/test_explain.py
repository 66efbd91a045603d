import pytest


@pytest.mark.parametrize(("has_weights", "figure_format"), [(True, "png"), (False, "pdf")])
def test_explain_writes_heat_maps_and_tsne(
    synthetic_bundle, synthetic_manifest, invoke, tmp_path, has_weights, figure_format
):
    options = ["--model", synthetic_bundle.directory] if has_weights else ["--any-crop", "--faces", 1, "--points", 2]
    invoke("explain", synthetic_manifest, "--out", tmp_path, "--figure-format", figure_format, *options)
    for name in ("heat-maps", "tsne"):
        contents = (tmp_path / f"{name}.{figure_format}").read_bytes()
        assert contents[1:4].decode() == figure_format.upper()
        assert len(contents) > 10_000
