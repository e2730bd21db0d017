"""Runs every benchmark, or the named ones, and prints their tables as Markdown.

usage: python3 tests/bench/run.py [NAME...]      (as in bench_NAME.py)
"""

import subprocess
import sys

from harness import HERE


def main() -> None:
    names = sys.argv[1:] or sorted(path.stem.removeprefix("bench_")
                                   for path in HERE.glob("bench_*.py"))
    failed = []
    for name in names:
        print(f"\n## {name}", flush=True)
        if subprocess.run([sys.executable, HERE / f"bench_{name}.py"], check=False).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
