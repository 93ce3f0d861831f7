from __future__ import annotations

import logging

from ._redactor import Redactor

_STANDARD = frozenset(vars(logging.makeLogRecord({}))) - {"exc_text", "stack_info"}


class RedactingFilter(logging.Filter):
    """Masks secrets in a record's message, traceback, stack and `extra` fields."""

    def __init__(self, redactor: Redactor) -> None:
        super().__init__()
        self.redactor = redactor

    def filter(self, record: logging.LogRecord) -> bool:
        try:
            message = record.getMessage()
        except Exception:
            # Left to itself, logging would print the arguments of a malformed call unmasked.
            message = f"{record.msg!r} % {record.args!r}"
        record.msg, record.args = self.redactor.redact(message), ()
        if record.exc_info:
            record.exc_text = record.exc_text or logging.Formatter().formatException(record.exc_info)
            record.exc_info = None
        for name, value in vars(record).items():
            if name not in _STANDARD and not isinstance(value, int | float | None):
                text = str(value)
                masked = self.redactor.redact(text)
                if masked != text:
                    setattr(record, name, masked)
        return True
