"""Copies of a real reply with other numbers in it."""

import json

from harness.web import Json


def rewritten(prototype: Json, **values: Json) -> Json:
    """A copy in which each named key, at any depth, has its new value."""
    if isinstance(prototype, list):
        return [rewritten(item, **values) for item in prototype]
    if not isinstance(prototype, dict):
        return prototype
    return {
        key: values[key] if key in values else rewritten(value, **values)
        for key, value in prototype.items()
    }


def encoded(reply: Json) -> bytes:
    return json.dumps(reply, separators=(",", ":")).encode()
