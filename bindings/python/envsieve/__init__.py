"""One allowlist policy decides what an AI agent inherits."""

from ._error import EnvsieveError
from ._grant import Grant, SecretEnv
from ._policy import Policy
from ._projects import Projects
from ._redactor import Redactor

__all__ = ["EnvsieveError", "Grant", "Policy", "Projects", "Redactor", "SecretEnv"]
