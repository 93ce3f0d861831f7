"""10,000 policies and redactors, made and dropped, leave memory and descriptors flat."""

import json
import subprocess
import sys

import pytest
from support import NODE, NODE_PACKAGE, PYTHONPATH, TOKEN

PYTHON = f"""
import json, os, envsieve
marks = []
for count in range(1, 10_001):
    policy = envsieve.Policy.parse(f'version = 1\\nenv.allow = ["A{{count}}"]')
    assert policy.redactor({{"A_TOKEN": "{TOKEN}"}}).push("{TOKEN}") == b"[redacted:A_TOKEN]"
    if count in (2000, 10_000):
        marks.append([int(open("/proc/self/statm").read().split()[1]) * 4096, len(os.listdir("/proc/self/fd"))])
print(json.dumps(marks))
"""

# In one turn of the event loop, where no finaliser runs, and without `finish`.
JAVASCRIPT = f"""
const {{ Policy }} = require({json.dumps(NODE_PACKAGE)});
const marks = [];
for (let count = 1; count <= 10000; count++) {{
  const policy = Policy.parse(`version = 1\\nenv.allow = ["A${{count}}"]`);
  assert.equal(String(policy.redactor({{ A_TOKEN: "{TOKEN}" }}).push("{TOKEN}")), "[redacted:A_TOKEN]");
  if (count % 8000 === 2000) marks.push([process.memoryUsage.rss(), fs.readdirSync("/proc/self/fd").length]);
}}
console.log(JSON.stringify(marks));
"""


# Until Node's finalisers run, each round keeps about 3 KB of handles. A leaked instance would be at least 64 KB.
@pytest.mark.parametrize(
    ("command", "slack"),
    [([sys.executable, "-c", PYTHON], 32 << 20), ([NODE, "-e", JAVASCRIPT], 64 << 20)],
    ids=["python", "node"],
)
def test_memory_and_descriptors_stay_flat(command, slack):
    (memory, descriptors), (memory_later, descriptors_later) = json.loads(
        subprocess.check_output(command, env={"PYTHONPATH": PYTHONPATH})
    )
    assert descriptors_later == descriptors
    assert memory_later - memory < slack
