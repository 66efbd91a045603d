"""facetell schema"""

import json


def schema() -> None:
    """Print the JSON Schema of a scan result."""
    from facetell.batch.schema import create_result_schema

    print(json.dumps(create_result_schema(), indent=2))
