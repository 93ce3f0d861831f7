"""Masks a log record and keeps its shape, since formatters and other handlers depend on that."""

from __future__ import annotations

import contextlib
import logging
import sys
import traceback
from collections.abc import Mapping
from typing import Any

from ._redactor import Redactor

_STANDARD = frozenset(vars(logging.makeLogRecord({}))) - {"msg", "args", "exc_info", "exc_text", "stack_info"}
_DEEPEST = 20


class _StandIn(str):
    """Takes the place of an object that shows a secret when it is printed."""

    shown_by_repr: str

    def __repr__(self) -> str:
        return self.shown_by_repr


def _shown(value: object) -> tuple[str, str]:
    texts = [f"<{type(value).__name__}>"] * 2
    for index, show in enumerate((str, repr)):
        with contextlib.suppress(Exception):
            texts[index] = show(value)
    return texts[0], texts[1]


def _message(record: logging.LogRecord) -> str | None:
    try:
        return record.getMessage()
    except Exception:
        return None


class RedactingFilter(logging.Filter):
    """Masks secrets in a record's message, arguments, exception, stack and `extra` fields.

    A part that holds no secret stays the very same object.
    """

    def __init__(self, redactor: Redactor) -> None:
        super().__init__()
        self.redactor = redactor

    def filter(self, record: logging.LogRecord) -> bool:
        """Changes `record` in place, and lets it pass."""
        message, template, arguments = _message(record), record.msg, record.args
        for name, value in vars(record).items():
            if name not in _STANDARD:
                setattr(record, name, self._mask(value, _DEEPEST))
        if message is None:
            # Left to itself, logging would print the malformed call's arguments and its source line.
            record.msg, record.args = self.redactor.redact(f"{template!r} % {arguments!r}"), ()
            return True
        masked, now = self.redactor.redact(message), _message(record)
        # Masking the parts is not enough if formatting now fails, or a secret appears only once they are formatted.
        if now is None or (now != masked and not self._is_clean(now)):
            record.msg, record.args = masked, ()
        return True

    def _is_clean(self, *texts: str) -> bool:
        return all(self.redactor.redact(text) == text for text in texts)

    def _mask(self, value: Any, depth: int) -> Any:
        if isinstance(value, int | float | None):
            return value
        if isinstance(value, str):
            masked = self.redactor.redact(value)
            return value if masked == value else masked
        if isinstance(value, BaseException):
            return self._mask_exception(value, depth)
        if (
            depth > 0
            and type(value) is tuple
            and len(value) == 3
            and value[0] is type(value[1])
            and isinstance(value[1], BaseException)
        ):
            error = self._mask_exception(value[1], depth, value[2])
            return value if error is value[1] else (type(error), error, error.__traceback__)
        if depth > 0 and type(value) in (tuple, list):
            items = [self._mask(item, depth - 1) for item in value]
            return value if all(new is old for new, old in zip(items, value, strict=True)) else type(value)(items)
        if depth > 0 and isinstance(value, Mapping):
            return self._mask_mapping(value, depth)
        texts = _shown(value)
        if self._is_clean(*texts):
            return value
        stand_in = _StandIn(self.redactor.redact(texts[0]))
        stand_in.shown_by_repr = self.redactor.redact(texts[1])
        return stand_in

    def _mask_mapping(self, mapping: Mapping[Any, Any], depth: int) -> Mapping[Any, Any]:
        masked, has_changed = {}, False
        for key, item in mapping.items():
            # structlog looks the exception up only when it formats the event.
            old = sys.exc_info() if key == "exc_info" and item is True else item
            new_key, new = self._mask(key, 0), self._mask(old, depth - 1)
            masked[new_key] = item if new is old else new
            has_changed |= new_key is not key or new is not old
        return masked if has_changed else mapping

    def _mask_exception(self, error: BaseException, depth: int, frames: Any = None) -> BaseException:
        """Returns `error` if it shows no secret, else a masked copy, or failing that a look-alike of the same name."""
        frames = frames or error.__traceback__

        def is_clean(candidate: BaseException, frames: Any) -> bool:
            texts = ["".join(traceback.format_exception(type(candidate), candidate, frames))]
            link: BaseException | None = candidate
            while link is not None and len(texts) < _DEEPEST:
                texts += _shown(link)
                link = link.__cause__ or link.__context__
            return self._is_clean(*texts)

        if is_clean(error, frames):
            return error
        kind = type(error)
        look_alike = type(
            kind.__name__, (Exception,), {"__module__": kind.__module__, "__qualname__": kind.__qualname__}
        )
        candidates = [look_alike(self.redactor.redact(_shown(error)[0]))]
        with contextlib.suppress(Exception):
            copy = kind.__new__(kind)
            copy.args = self._mask(error.args, depth - 1)
            vars(copy).update(self._mask(vars(error), depth - 1))
            if _shown(copy)[0] == str(candidates[0]):
                candidates.insert(0, copy)
        for candidate in candidates:
            for link in ("__cause__", "__context__"):
                if (earlier := getattr(error, link)) is not None and depth > 0:
                    setattr(candidate, link, self._mask_exception(earlier, depth // 2))
            candidate.__suppress_context__ = error.__suppress_context__
            if is_clean(candidate, frames):
                return candidate.with_traceback(frames)
        # A line of source holds the secret, so the frames can stay only as text.
        text = self.redactor.redact("".join(traceback.format_exception(kind, error, frames)))
        stand_in: BaseException = look_alike(f"\n{text}")
        return stand_in
