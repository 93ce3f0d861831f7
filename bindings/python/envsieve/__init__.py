"""One allowlist policy decides what an AI agent inherits."""

from ._error import EnvsieveError
from ._policy import Policy
from ._redactor import Redactor

__all__ = ["EnvsieveError", "Policy", "Redactor"]
