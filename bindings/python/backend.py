"""maturin's build backend, plus the `envsieve` command as a native binary, which maturin cannot add itself."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

import maturin
from maturin import get_requires_for_build_sdist, get_requires_for_build_wheel

__all__ = ["build_sdist", "build_wheel", "get_requires_for_build_sdist", "get_requires_for_build_wheel"]

SCRIPTS = Path(__file__).parent / "envsieve.data/scripts"


def build_sdist(sdist_directory: str, config_settings: dict[str, Any] | None = None) -> str:
    SCRIPTS.mkdir(parents=True, exist_ok=True)
    return maturin.build_sdist(sdist_directory, config_settings)


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    """`--config-settings binary=PATH` uses a command that is built already."""
    binary = (config_settings or {}).get("binary") or _build_command()
    shutil.rmtree(SCRIPTS, ignore_errors=True)
    SCRIPTS.mkdir(parents=True)
    shutil.copy(binary, SCRIPTS)
    return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def _build_command() -> str:
    build = [
        "cargo",
        "build",
        "--locked",
        "--release",
        "--package=envsieve-cli",
        "--message-format=json-render-diagnostics",
    ]
    messages = map(json.loads, subprocess.check_output(build).splitlines())
    return str(next(message["executable"] for message in messages if message.get("executable")))
