from __future__ import annotations

TYPE_CHECKING = False  # Importing `typing` takes longer than all of this package.
if TYPE_CHECKING:
    from .reports import Problem


class EnvsieveError(Exception):
    """A refusal. Nothing was granted and nothing was started. It never holds a value."""

    __module__ = "envsieve"

    def __init__(self, message: str, code: str, problems: list[Problem] | None = None) -> None:
        super().__init__(message, code, problems)
        self.code = code
        """Such as `invalid-policy`: the same in every host and every release."""
        self.problems = problems or []

    def __str__(self) -> str:
        return str(self.args[0])
