"""The JSON Schema of a result."""

from typing import Any

from facetell.pipeline.results import get_result_adapter


def create_result_schema() -> dict[str, Any]:
    """Describe what `scan --json` prints. Every field is always present; later versions may add fields."""
    schema = get_result_adapter().json_schema(mode="serialization")
    for definition in (schema, *schema["$defs"].values()):
        properties = definition.get("properties", {})
        if properties:
            definition["required"] = list(properties)
        for name, field_schema in properties.items():
            field_schema.pop("title", None)
            field_schema.pop("default", None)
            if name == "fake_probability":
                field_schema.update(minimum=0, maximum=1)
    schema["properties"]["file_uri"] = {"type": "string", "description": "The file's location, in stored results."}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | schema
