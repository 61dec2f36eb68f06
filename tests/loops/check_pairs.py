#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""Score the correction of cycle samples against the PEBS addresses of the same samples.

RECORDING is a file of one event from "perf record -g -e cycles:P" on an Intel CPU, so each sample
has a precise address and, first in its call chain, the landing. A copy with the landings as its
addresses is corrected, and each result is compared with the precise address. Samples without code
are not scored.
"""

import argparse
import json
import struct
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

HEADER = struct.Struct("<8s6Q")
RECORD_HEADER = struct.Struct("<IHH")
RECORD_SAMPLE = 9
MISC_EXACT_IP = 1 << 14
SAMPLE_IDENTIFIER = 1 << 16
SAMPLE_TYPE_OFFSET = 24
FLAGS_OFFSET = 40
PRECISE_IP_MASK = 3 << 15


def run_pmuskid(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True, stderr=subprocess.DEVNULL)


def read_samples(pmuskid: Path, recording: Path) -> list[dict[str, Any]]:
    rows = map(json.loads, run_pmuskid(pmuskid, "dump", "--json", "-i", recording).splitlines())
    return [row for row in rows if "ip" in row]


def make_imprecise(recording: Path, samples: list[dict[str, Any]]) -> bytearray:
    """Return the recording as if its event had been sampled without PEBS."""
    data = bytearray(recording.read_bytes())
    _, _, _, attr, _, offset, size = HEADER.unpack_from(data)
    (sample_type,) = struct.unpack_from("<Q", data, attr + SAMPLE_TYPE_OFFSET)
    (flags,) = struct.unpack_from("<Q", data, attr + FLAGS_OFFSET)
    struct.pack_into("<Q", data, attr + FLAGS_OFFSET, flags & ~PRECISE_IP_MASK)
    landings = {(sample["time"], int(sample["ip"], 16)): sample["landing"] for sample in samples}
    ip_offset = RECORD_HEADER.size + (8 if sample_type & SAMPLE_IDENTIFIER else 0)
    end = offset + size
    while offset < end:
        record_type, misc, size = RECORD_HEADER.unpack_from(data, offset)
        if record_type == RECORD_SAMPLE:
            ip, _, time = struct.unpack_from("<3Q", data, offset + ip_offset)
            RECORD_HEADER.pack_into(data, offset, record_type, misc & ~MISC_EXACT_IP, size)
            struct.pack_into("<Q", data, offset + ip_offset, int(landings[time, ip] or hex(ip), 16))
        offset += size
    return data


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pmuskid", type=Path)
    parser.add_argument("recording", type=Path)
    args = parser.parse_args()
    samples = read_samples(args.pmuskid, args.recording)
    with tempfile.TemporaryDirectory() as directory:
        imprecise, fixed = Path(directory, "imprecise.data"), Path(directory, "fixed.data")
        imprecise.write_bytes(make_imprecise(args.recording, samples))
        report = json.loads(run_pmuskid(args.pmuskid, "report", "--json", "-i", imprecise, "--fix", fixed))
        results = read_samples(args.pmuskid, fixed)

    rows = {(row["path"], row["address"]): row for row in report["instructions"]}
    outcomes: Counter[str] = Counter()
    for sample, result in zip(samples, results, strict=True):
        row = rows.get((sample["landing_dso"], sample["landing_address"]))
        if not sample["exact"] or not row or not row["instruction"]:
            continue
        if result["ip"] == sample["landing"] and row["ambiguous"]:
            outcomes["ambiguous"] += 1
        else:
            outcomes["right" if result["ip"] == sample["ip"] else "wrong"] += 1
    print(json.dumps({key: outcomes[key] for key in ("right", "ambiguous", "wrong")}))


if __name__ == "__main__":
    main()
