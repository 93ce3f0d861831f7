"""Runs one project's agent in Sandcastle: VERCEL_TOKEN=… python orchestrator.py shop ../shop 'fix the build'"""

import argparse
import sys
from pathlib import Path

from envsieve import Projects

HERE = Path(__file__).resolve().parent

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("slug")
parser.add_argument("tree", type=Path)
parser.add_argument("prompt")
parser.add_argument("--run-id")
parser.add_argument("--vercel-api")
arguments = parser.parse_args()

projects = Projects(HERE / "harness", vercel_api=arguments.vercel_api)
with projects.resolve_for_run(arguments.slug, arguments.run_id, workdir=arguments.tree) as grant:
    config = grant.config_file(prompt=arguments.prompt, sandbox={"imageName": "agent:1"})
    sys.exit(grant.run(["node", HERE / "launcher.mjs", config]).returncode)
