"""The JSON schema of configs, for editors. `python -m prequential_cli.config.schema` prints it."""

import json

from pydantic.json_schema import models_json_schema

from prequential_cli.config.load import config_model
from prequential_cli.files import KINDS


def schema_text() -> str:
    references, schema = models_json_schema([(config_model(kind), "validation") for kind in KINDS])
    heading = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "prequential config"}
    return json.dumps({**heading, "anyOf": list(references.values()), **schema}, indent=2) + "\n"


if __name__ == "__main__":
    print(schema_text(), end="")
