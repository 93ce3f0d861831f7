"""The Claude Agent SDK's options, with the `envsieve` binary in Claude Code's place."""

from __future__ import annotations

import importlib
import os
from pathlib import Path
from typing import Any

from ._spawn import binary


def _sdk() -> Any:
    """Imports the Agent SDK on demand, since it is the caller's dependency and not this package's."""
    return importlib.import_module("claude_agent_sdk")


def find_claude_code(cli_path: str | os.PathLike[str] | None) -> bytes:
    """The program that the SDK would have started: the caller's, else its own copy, else the one on `PATH`."""
    bundled = Path(_sdk().__file__).with_name("_bundled") / "claude"
    return os.fsencode(cli_path or (bundled if bundled.is_file() else "claude"))


def agent_options(env: dict[str, str], options: dict[str, Any]) -> Any:
    """Options that make the SDK start the `envsieve` binary. `env` holds the variable that tells it what to run."""
    return _sdk().ClaudeAgentOptions(cli_path=binary(), env=env, **options)
