#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Usage: make_recording.py PROGRAM <SAMPLES >perf.data

Write a recording of PROGRAM, a static executable with a build id, in perf's pipe format. Each line
of SAMPLES is

    COUNT PERIOD COMM PID TID ADDRESS [RETURN_ADDRESS]...

An address is a symbol or hexadecimal. The COMM "guest" marks samples of a KVM guest. The event is
Sandy Bridge's instructions:upp, whose samples name the instruction after the one that caused them, so
the expected correction is known exactly.
"""
import re
import struct
import subprocess
import sys
from pathlib import Path

RECORD_COMM, RECORD_SAMPLE, RECORD_MMAP2, RECORD_ATTR, RECORD_FEATURE = 3, 9, 10, 64, 80
MISC_USER, MISC_GUEST_USER, MISC_BUILD_ID = 2, 5, 1 << 14
SAMPLE_IP_TID_TIME, SAMPLE_CALLCHAIN, SAMPLE_PERIOD = 7, 1 << 5, 1 << 8
EXCLUDE_KERNEL, PRECISE_IP_2, EXCLUDE_GUEST = 1 << 5, 2 << 15, 1 << 20
CONTEXT_USER = 2**64 - 512
FEATURE_CPUID = 9
LOAD_ADDRESS = 0x400000


def write_record(record_type: int, misc: int, body: bytes) -> None:
    body += bytes(-len(body) % 8)
    sys.stdout.buffer.write(struct.pack("<IHH", record_type, misc, 8 + len(body)) + body)


def write_header() -> None:
    sample_type = SAMPLE_IP_TID_TIME | SAMPLE_CALLCHAIN | SAMPLE_PERIOD
    flags = EXCLUDE_KERNEL | PRECISE_IP_2 | EXCLUDE_GUEST
    attribute = struct.pack("<II5Q", 0, 64, 1, 1000, sample_type, 0, flags)
    sys.stdout.buffer.write(b"PERFILE2" + struct.pack("<Q", 16))
    write_record(RECORD_ATTR, 0, struct.pack("<64sQ", attribute, 1))
    write_record(RECORD_FEATURE, 0, struct.pack("<QI60s", FEATURE_CPUID, 60, b"GenuineIntel,6,42,7"))


def main() -> None:
    program = Path(sys.argv[1]).resolve()
    table = subprocess.check_output(["nm", "--defined-only", program], text=True)
    symbols = {name: value for value, _, name in map(str.split, table.splitlines())}
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    build_id = bytes.fromhex(re.findall(r"Build ID: (\w+)", notes)[0])
    seen_tids: set[int] = set()
    time = 0

    write_header()
    for line in sys.stdin:
        count, period, comm, pid, tid, *frames = line.split()
        task = struct.pack("<II", int(pid), int(tid))
        stack = [int(symbols.get(frame, frame), 16) for frame in frames]
        if int(tid) not in seen_tids:
            seen_tids.add(int(tid))
            mapping = struct.pack("<3QI20sII", LOAD_ADDRESS, 1 << 20, 0, len(build_id), build_id, 5, 2)
            write_record(RECORD_COMM, 0, task + comm.encode() + b"\0")
            write_record(RECORD_MMAP2, MISC_USER | MISC_BUILD_ID, task + mapping + bytes(program) + b"\0")
        for _ in range(int(count)):
            time += 1000
            fields = [time, int(period), 1 + len(stack), CONTEXT_USER, *stack]
            body = struct.pack("<Q", stack[0]) + task + struct.pack(f"<{len(fields)}Q", *fields)
            write_record(RECORD_SAMPLE, MISC_GUEST_USER if comm == "guest" else MISC_USER, body)


if __name__ == "__main__":
    main()
