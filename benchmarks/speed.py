"""Measures each row against its baseline in the same run, and writes the table in docs/speed.md.

python -m benchmarks.speed [--size FRACTION] [--no-write] [NAME ...]
"""

import argparse
import compileall
import platform
import tempfile
from pathlib import Path

from benchmarks import scaling, scanning
from benchmarks.measure import ROOT, describe_processor, print_rows, write_rows

HEADER = ["Work", "facetell", "Baseline", "Result", "Goal"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__.splitlines()[0])
    benchmarks = scanning.BENCHMARKS | scaling.BENCHMARKS
    parser.add_argument("names", nargs="*", help=f"{', '.join(benchmarks)} or a research row; default: all")
    parser.add_argument("--size", type=float, default=1.0, help="fraction of the full number of input files")
    parser.add_argument("--no-write", action="store_true", help="only print the rows")
    arguments = parser.parse_args()
    if not arguments.names or not benchmarks.keys() >= set(arguments.names):
        from benchmarks import research  # Imported only when needed, because it loads PyTorch.

        benchmarks |= research.BENCHMARKS
    if not benchmarks.keys() >= set(arguments.names):
        parser.error(f"choose names from: {' '.join(benchmarks)}")
    if not arguments.size > 0:
        parser.error(f"--size must be above 0, not {arguments.size}")
    compileall.compile_dir(ROOT / "src", quiet=1)  # An installer does this, and has done it for the baselines.
    print(f"{describe_processor()}, {platform.system()}, Python {platform.python_version()}", flush=True)
    for name in arguments.names or benchmarks:
        with tempfile.TemporaryDirectory() as scratch_directory:
            rows = list(benchmarks[name](Path(scratch_directory), arguments.size))
        if arguments.no_write:
            print_rows(rows)
        else:
            write_rows("speed.md", "speed", HEADER, rows)


if __name__ == "__main__":
    main()
