"""Puts the native module and the `envsieve` command into the wheel.

One Cargo run builds both, so Wasmtime is compiled once. A release has built them already: it names their
folder in ENVSIEVE_BUILT, and the wheel's platform tag in ENVSIEVE_PLATFORM_TAG.
"""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags


def _own_platform() -> str:
    """The plain platform tag. A local build cannot claim the portability that manylinux or musllinux promises."""
    return next(tag for tag in platform_tags() if not tag.startswith(("manylinux", "musllinux")))


class NativeFiles(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        built = Path(os.environ.get("ENVSIEVE_BUILT") or self._build())
        platform = os.environ.get("ENVSIEVE_PLATFORM_TAG") or _own_platform()
        if platform.startswith("win"):
            command, library, module = "envsieve.exe", "envsieve_python.dll", "_native.pyd"
        elif platform.startswith("macosx"):
            command, library, module = "envsieve", "libenvsieve_python.dylib", "_native.abi3.so"
        else:
            command, library, module = "envsieve", "libenvsieve_python.so", "_native.abi3.so"
        build_data["tag"] = f"cp310-abi3-{platform}"
        build_data["pure_python"] = False
        build_data["force_include"][str(built / library)] = f"envsieve/{module}"
        build_data["shared_scripts"][str(built / command)] = command

    def _build(self) -> Path:
        """Returns the folder that Cargo built into."""
        packages = ["--package=envsieve-cli", "--package=envsieve-python"]
        build = ["cargo", "build", "--locked", "--release", "--message-format=json-render-diagnostics", *packages]
        messages = map(json.loads, subprocess.check_output(build, cwd=self.root).splitlines())
        return next(Path(message["executable"]).parent for message in messages if message.get("executable"))
