"""Assert what the canary study must show on Claude Code 2.1.240.

assert_result.py REPORT.json REQUESTS.jsonl
"""

import json
import sys
from collections import Counter
from pathlib import Path

EXPECTED = {
    ("no-file", "absent"): 3,
    ("unlinked", "absent"): 3,
    ("fenced-import", "absent"): 3,
    ("import", "loaded"): 3,
    ("symlink", "loaded"): 3,
    ("copy", "loaded"): 3,
}


def main(report: Path, requests: Path) -> None:
    runs = json.loads(report.read_text(encoding="utf-8"))["runs"]
    states = Counter((run["factors"]["condition"], run["canaries"]["PELICAN-7"]) for run in runs)
    if dict(states) != EXPECTED:
        sys.exit(f"the canary's states are {dict(states)}, and should be {EXPECTED}")
    if "HERON-3" in requests.read_text(encoding="utf-8"):
        sys.exit("the home folder's CLAUDE.md reached the model")
    print("The study came out as expected, and the home folder's CLAUDE.md reached no run.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
