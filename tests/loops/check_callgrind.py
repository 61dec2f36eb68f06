#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""Check corrected timer samples of a deterministic command against callgrind's exact counts.

Prints the percentage of the samples in the object whose name contains OBJECT that is attributed to
instructions that never ran, that is charged as a misprediction to conditional branches that were
never taken, and that is ambiguous. Profiles that DIRECTORY already has are used again.
"""

import argparse
import json
import subprocess
from pathlib import Path


def read_callgrind(path: Path, object_name: str) -> tuple[set[int], set[int]]:
    """Return the addresses that were executed, and those of the branches that were taken."""
    executed: set[int] = set()
    taken: set[int] = set()
    in_object = is_transfer = False
    for line in path.read_text().splitlines():
        if line.startswith("ob="):
            in_object = object_name in Path(line).name
        elif line.startswith(("jcnd=", "jump=", "calls=")):
            is_transfer = not line.startswith("jcnd=0")
        elif line.startswith("0x"):
            address = int(line.split()[0], 16)
            if in_object:
                executed.add(address)
                if is_transfer:
                    taken.add(address)
            is_transfer = False
    return executed, taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pmuskid", type=Path)
    parser.add_argument("directory", type=Path)
    parser.add_argument("object")
    parser.add_argument("repeat_count", type=int, help="runs of the command that are sampled")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    counts = args.directory / f"{args.object}.callgrind"
    recording = args.directory / f"{args.object}.data"
    if not counts.exists():
        options = "--dump-instr=yes --collect-jumps=yes --dump-line=no --skip-plt=no"
        options += " --compress-pos=no --compress-strings=no --tool=callgrind -q"
        callgrind = ["valgrind", *options.split(), f"--callgrind-out-file={counts}"]
        subprocess.run([*callgrind, *args.command], check=True, stdout=subprocess.DEVNULL)
    if not recording.exists():
        record = [args.pmuskid, "record", "-q", "--backend", "user", "-e", "cpu-clock:u", "-c", "100000", "-o", recording]
        repeat = ["sh", "-c", f'for _ in $(seq {args.repeat_count}); do "$@"; done', "sh"]
        subprocess.run([*record, "--", *repeat, *args.command], check=True, stdout=subprocess.DEVNULL)

    executed, taken = read_callgrind(counts, args.object)
    report = json.loads(subprocess.check_output([args.pmuskid, "report", "--json", "-i", recording]))
    total = never_ran = never_taken = ambiguous = 0
    for row in report["instructions"]:
        # Callgrind does not count PLT stubs as part of their object.
        if args.object not in row["dso"] or (row["symbol"] or "").endswith("@plt"):
            continue
        address = int(row["address"], 16)
        mnemonic = (row["instruction"] or "?").split()[0]
        total += row["raw"]
        ambiguous += row["ambiguous"]
        if address not in executed:
            never_ran += row["corrected"]
        elif mnemonic.startswith("j") and mnemonic != "jmp" and address not in taken:
            never_taken += sum(row["evidence_counts"].get(key, 0) for key in ("inferred", "restart"))
    print(
        f"{args.object:10} {total:6} samples: never ran {never_ran / total:.2%}, "
        f"never taken {never_taken / total:.2%}, ambiguous {ambiguous / total:.2%}"
    )


if __name__ == "__main__":
    main()
