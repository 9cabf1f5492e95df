"""The tools as the model sees them, and the check of its arguments against that."""

from .settings import Json
from .store import KINDS, STATUSES

_TEXT = {"type": "string"}
_KIND = {"type": "string", "enum": KINDS}
_STATUS = {"type": "string", "enum": STATUSES}
_LIMIT = {"type": "integer", "minimum": 1}


def _tool(description: str, required: list[str], **properties: Json) -> Json:
    parameters = {"type": "object", "properties": properties, "required": required}
    return {"description": description, "parameters": parameters | {"additionalProperties": False}}


TOOLS = {
    "archive_search": _tool("Find earlier messages by keywords.", ["query"], query=_TEXT),
    "archive_open": _tool("Read an earlier message by its id.", ["id"], id=_TEXT),
    "memory_search": _tool(
        "Search memory. An empty query lists the newest records. Superseded ones need that status.",
        ["query"],
        query=_TEXT,
        kind=_KIND,
        status=_STATUS,
        tag=_TEXT,
        limit=_LIMIT,
    ),
    "memory_open": _tool(
        "Read a record by its id. The offset and the limit count characters.",
        ["id"],
        id=_TEXT,
        offset={"type": "integer", "minimum": 0},
        limit=_LIMIT,
    ),
    "memory_write": _tool(
        "Save a record for later. Name the ids of its sources in the body.",
        ["kind", "title", "body"],
        kind=_KIND,
        title=_TEXT,
        body=_TEXT,
        summary=_TEXT,
        tags={"type": "array", "items": _TEXT},
        status=_STATUS,
    ),
}
OFFERED = {
    "summary": (),
    "archive": ("archive_search", "archive_open"),
    "pager": (),
    "pager-read": ("memory_search", "memory_open"),
    "pager-write": ("memory_search", "memory_open", "memory_write"),
}


def fault(name: str, arguments: Json) -> str | None:
    schema = TOOLS[name]["parameters"]
    if missing := [key for key in schema["required"] if key not in arguments]:
        return f"{name} needs {', '.join(missing)}"
    for key, value in arguments.items():
        if key not in schema["properties"]:
            return f"{name} takes no {key}, only {', '.join(schema['properties'])}"
        if wanted := _wanted(schema["properties"][key], value):
            return f"{key} must be {wanted}"
    return None


def _wanted(schema: Json, value: object) -> str | None:
    if "enum" in schema:
        return None if value in schema["enum"] else f"one of {', '.join(schema['enum'])}"
    if schema["type"] == "integer":
        fits = type(value) is int and value >= schema["minimum"]
        return None if fits else f"an integer of at least {schema['minimum']}"
    if schema["type"] == "array":
        fits = isinstance(value, list) and all(isinstance(part, str) for part in value)
        return None if fits else "a list of strings"
    return None if isinstance(value, str) else "a string"
