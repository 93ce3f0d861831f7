import os
import subprocess
import sys

from . import everyday, files, growth, kubernetes, masking, printers, processes, recognition, redaction, sdk
from .measure import ROOT, WORK

SECTIONS = {
    "start": processes.start,
    "everyday": everyday.everyday,
    "files": files.files,
    "filter": sdk.filtering,
    "redact": redaction.redact,
    "mask": masking.mask,
    "pipe": processes.pipe,
    "check": kubernetes.check,
    "webhook": kubernetes.webhook,
    "scan": processes.scan,
    "import": sdk.importing,
    "broker": lambda: subprocess.run([ROOT / "benches/brokers"], check=True),
    "model": lambda: subprocess.run([ROOT / "benches/brokers", "model"], check=True),
    "growth": growth.growth,
    "recognition": recognition.recognition,
    "printers": printers.printers,
}

WORK.mkdir(parents=True, exist_ok=True)
os.chdir(WORK)
for name in sys.argv[1:] or SECTIONS:
    print(f"\n== {name}", flush=True)
    SECTIONS[name]()
