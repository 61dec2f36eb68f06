#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""Score the correction of timer samples against control builds, on this CPU.

Each loop is built and recorded with its stall and without. Of the samples that the stall adds,
"right" is the percentage that its marked instructions gain, "ambiguous" the percentage that is
left unattributed, and "wrong" the rest. "over" is what the marked instructions gain beyond all
that was added. Programs and recordings that DIRECTORY already has are used again. LOOP_FLAGS
has further options for the compiler.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

C_FLAGS = "-O2 -g -gdwarf-4 -fno-math-errno -rdynamic -DSTALL={stall:d}"
RUSTC = "rustc --edition 2021 -O -g -C link-arg=-Wl,--build-id --cfg {configuration}"
COMPILERS = {
    "loops.c": f"gcc {C_FLAGS}",
    "loops.cc": f"clang++-22 -std=c++23 {C_FLAGS}",
    "loops.rs": RUSTC,
    "held_out.c": f"clang-22 {C_FLAGS}",
    "held_out.cc": f"g++ -std=c++23 {C_FLAGS}",
    "held_out.rs": RUSTC,
}
PERIOD_NS = 50_000
DURATION_NS = 100_000_000
TRIAL_COUNT = 100_000
MIN_ADDED_FRACTION = 0.2


@dataclass
class Counts:
    total: int = 0
    raw: int = 0
    corrected: int = 0
    ambiguous: int = 0


@dataclass
class Score:
    raw: float
    right: float
    wrong: float
    ambiguous: float
    over: float

    def format(self) -> str:
        return "".join(f"{100 * value:10.1f}" for value in astuple(self))


def run_command(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def build_program(source: Path, directory: Path, stall: bool) -> Path:
    configuration = "stall" if stall else "control"
    program = directory / f"{source.name.replace('.', '-')}-{configuration}"
    if not program.exists():
        command = COMPILERS[source.name].format(stall=stall, configuration=configuration)
        run_command(*command.split(), *os.environ.get("LOOP_FLAGS", "").split(), source, "-o", program)
    return program


def read_marks(source: Path) -> dict[str, dict[int, str]]:
    """Return, for each loop, the instruction pattern of each marked line."""
    marks: dict[str, dict[int, str]] = defaultdict(dict)
    lines = source.read_text().splitlines()
    for index, line in enumerate(lines):
        if match := re.search(r"/\* stall (\w+): (.*) \*/", line):
            # A marked line continues until its parentheses are closed.
            depth = 0
            for number, marked in enumerate(lines[index + 1 :], index + 2):
                marks[match[1]][number] = match[2]
                depth += marked.count("(") - marked.count(")")
                if depth <= 0:
                    break
    return marks


def find_marked_addresses(program: Path, source: Path, patterns: dict[int, str]) -> set[int]:
    """Use binutils, so that the truth does not depend on pmuskid's decoder or line tables."""
    listing = program.with_suffix(".listing")
    if not listing.exists():
        listing.write_text(run_command("objdump", "-dl", "--inlines", "--no-show-raw-insn", program))
    addresses: set[int] = set()
    line_number = 0
    callers: list[int] = []
    for line in listing.read_text().splitlines():
        if match := re.match(r"(inlined by )?(/\S+):(\d+)", line):
            number = int(match[3]) if Path(match[2]).name == source.name else 0
            if match[1]:
                callers.append(number)
            else:
                line_number = number
        elif match := re.match(r" +([0-9a-f]+):\t([^#]*)", line):
            text = match[2].strip()
            if any(re.search(patterns[n], text) for n in (line_number, *callers) if n in patterns):
                addresses.add(int(match[1], 16))
            callers = []
    return addresses


def record_loop(pmuskid: Path, programs: list[Path], name: str) -> list[Path]:
    recordings = [program.with_name(f"{program.name}-{name}.data") for program in programs]
    if not all(recording.exists() for recording in recordings):
        count = TRIAL_COUNT * DURATION_NS // int(run_command(programs[0], name, TRIAL_COUNT))
        for program, recording in zip(programs, recordings):
            options = ["-q", "--backend", "user", "-e", "cpu-clock:u", "-c", PERIOD_NS]
            run_command(pmuskid, "record", *options, "-o", recording, "--", program, name, count)
    return recordings


def count_samples(pmuskid: Path, program: Path, recording: Path, marked: set[int]) -> Counts:
    counts = Counts()
    for row in json.loads(run_command(pmuskid, "report", "--json", "-i", recording))["instructions"]:
        if row["dso"] != program.name or "prepare_data" in (row["symbol"] or ""):
            continue
        counts.total += row["raw"]
        counts.ambiguous += row["ambiguous"]
        if int(row["address"], 16) in marked:
            counts.raw += row["raw"]
            counts.corrected += row["corrected"]
    return counts


def compute_score(stall: Counts, control: Counts) -> Score:
    added = stall.total - control.total
    gain = max(stall.corrected - control.corrected, 0) / added
    right = min(gain, 1)
    ambiguous = min(max(stall.ambiguous - control.ambiguous, 0) / added, 1 - right)
    raw = min(max(stall.raw - control.raw, 0) / added, 1)
    return Score(raw, right, 1 - right - ambiguous, ambiguous, gain - right)


def score_loop(pmuskid: Path, directory: Path, source: Path, name: str) -> Score | None:
    """Return None, and say why, if the compiler did not produce the stall."""
    programs = [build_program(source, directory, stall) for stall in (True, False)]
    patterns = read_marks(source)[name]
    marked = [find_marked_addresses(program, source, patterns) for program in programs]
    recordings = record_loop(pmuskid, programs, name)
    stall, control = (count_samples(pmuskid, *row) for row in zip(programs, recordings, marked))
    if not marked[0]:
        print(f"{name}: not scored, since no instruction matches its mark", file=sys.stderr)
    elif control.total > (1 - MIN_ADDED_FRACTION) * stall.total:
        print(f"{name}: not scored, since its stall adds too few samples", file=sys.stderr)
    else:
        return compute_score(stall, control)
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pmuskid", type=Path)
    parser.add_argument("directory", type=Path)
    parser.add_argument("sources", type=Path, nargs="+")
    parser.add_argument("--only", default="", help="a regular expression for the loops' names")
    parser.add_argument("--json", action="store_true", help="print fractions, as JSON")
    args = parser.parse_args()
    scores = {
        name: score
        for source in args.sources
        for name in read_marks(source)
        if re.search(args.only, name)
        and (score := score_loop(args.pmuskid, args.directory.resolve(), source, name))
    }
    if args.json:
        print(json.dumps({name: asdict(score) for name, score in scores.items()}))
        return
    columns = zip(*map(astuple, scores.values()))
    scores[f"mean of {len(scores)}"] = Score(*map(statistics.fmean, columns))
    print(f"{'loop':22}" + "".join(f"{key:>10}" for key in Score.__annotations__))
    for name, score in scores.items():
        print(f"{name:22}{score.format()}")


if __name__ == "__main__":
    main()
