"""The one result type written by hand. The generated ones are in `reports.py`."""

from typing import Any, TypedDict

from .reports import Withheld


class Inheritance(TypedDict):
    """What an agent may take over from a server's container, as the Kubernetes API spells it."""

    env: list[dict[str, Any]]
    envFrom: list[dict[str, Any]]
    volumes: list[dict[str, Any]]
    volumeMounts: list[dict[str, Any]]
    withheld: list[Withheld]
