from __future__ import annotations

from . import _native


def _encode(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        # The UnicodeEncodeError must not escape, since it holds the whole unmasked text.
        return text.encode(errors="backslashreplace")


class Redactor:
    """Replaces each secret, in any of its forms, with `[redacted:NAME]`, however the input is cut."""

    __module__ = "envsieve"

    def __init__(self, native: _native.Redactor) -> None:
        self._native = native
        self.weak = tuple(native.weak())
        """Names of the secrets that are too weak to mask anywhere but after their name or in a URL."""

    def add(self, name: str, value: str | bytes) -> None:
        """Masks one more secret from now on, everywhere."""
        self._native.add(name, _encode(value) if isinstance(value, str) else value)

    def push(self, chunk: bytes | bytearray | memoryview | str) -> bytes:
        """Returns what can be shown so far. Bytes that could still become a match are held back."""
        if not isinstance(chunk, bytes):
            chunk = _encode(chunk) if isinstance(chunk, str) else memoryview(chunk).tobytes()
        return self._native.push(chunk)

    def idle(self) -> bytes:
        """Call this when the source pauses.

        It returns the bytes that were held back. If they began a secret, the rest of that secret is still masked.
        """
        return self._native.idle()

    def finish(self) -> bytes:
        """Returns the last of the stream, and frees the redactor."""
        return self._native.finish()

    def redact(self, text: str) -> str:
        """Redacts one whole text, and leaves the stream as it is."""
        return self._native.redact(_encode(text)).decode(errors="surrogateescape")
