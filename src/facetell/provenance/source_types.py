"""IPTC's digital source types, which both XMP and C2PA manifests use to declare how media was made."""

# C2PA 1.x spelled the composite type "compositedWith...", and signed files keep that spelling.
_GENERATIVE_SOURCE_TYPES = frozenset(
    name.lower()
    for name in (
        "trainedAlgorithmicMedia",
        "trainedAlgorithmicData",
        "compositeWithTrainedAlgorithmicMedia",
        "compositedWithTrainedAlgorithmicMedia",
        "compositeSynthetic",
    )
)


def get_source_type_name(uri: str) -> str:
    """Return the last path segment of `uri`, which is the name of the source type."""
    return uri.strip().rpartition("/")[2]


def is_generative_source_type(uri: str) -> bool:
    """Return whether `uri` declares that generative AI made all or part of the media."""
    return get_source_type_name(uri).lower() in _GENERATIVE_SOURCE_TYPES
