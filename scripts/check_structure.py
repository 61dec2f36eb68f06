#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""Usage: scripts/check_structure.py USER_BUILD_DIR MODULE_BUILD_DIR

Check the rules of docs/architecture.md against the #include lines and the object files' symbols.
A unit is a source file together with the header of the same name.
"""
import graphlib
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each directory may use those listed for it, and whatever they may use.
LIBRARY_LAYERS: dict[str, list[str]] = {
    "base": [],
    "process": ["base"],
    "binary": ["base"],
    "pmu": ["base"],
    "result": ["pmu"],
    "perfdata": ["binary", "result"],
    "landing": ["result"],
    "record": ["perfdata", "process", "landing"],
    "correction": ["perfdata", "landing"],
    "measure": ["record"],
    "margin": ["measure", "step"],
    "info": ["result", "binary", "process"],
    "step": ["result", "binary", "process"],
    "compare": ["result"],
    "experiment": ["measure", "compare"],
    "region": ["step"],
    "tick": ["pmu", "process"],
}
LIBRARY_LAYERS["output"] = list(LIBRARY_LAYERS)
MODULE_LAYERS: dict[str, list[str]] = {
    "core": [],
    "arch": [],
    "stepper": ["core"],
    **{name: ["stepper", "arch"] for name in ("sampler", "step")},
    **{name: ["core", "arch"] for name in ("region", "tick", "runway")},
}
# The entry point lists every session type, so it is above all layers.
MODULE_ENTRY_POINT = "core/device"

# External symbols that only one directory of the library may reference
RESERVED_SYMBOLS = {
    "output": re.compile(r"(__)?v?f?printf(_chk)?|f?puts|fputc|putc(har)?|json_dumpf"),
    "process": re.compile(r"v?fork|ptrace|exec[lv]p?e?|posix_spawnp?|g_spawn_\w+|system|popen"),
}
# Only core/counter may use a perf event's internals. The msr back end implements its own PMU.
PERF_INTERNALS = re.compile(r"->hw\.|\bpmu->\w+\(")
PERF_INTERNALS_OWNERS = ("core/counter", "sampler/msr/")


@dataclass
class Unit:
    source: str = ""
    header: str = ""
    defined: set[str] = field(default_factory=set)
    referenced: set[str] = field(default_factory=set)
    # The other units that this one uses, each with the reason
    uses: dict[str, str] = field(default_factory=dict)


def get_unit_name(path: Path, directory: Path) -> str:
    return str(path.resolve().relative_to(directory).with_suffix(""))


def read_symbols(unit: Unit, object_file: Path) -> None:
    output = subprocess.check_output(["nm", "-gP", "--quiet", object_file], text=True)
    for name, kind, *_ in map(str.split, output.splitlines()):
        (unit.referenced if kind in "Uw" else unit.defined).add(name)


def read_units(directory: Path, build_directory: Path) -> dict[str, Unit]:
    units: dict[str, Unit] = {}
    for path in sorted(directory.rglob("*.[chS]")):
        name = get_unit_name(path, directory)
        if name.startswith("examples/"):
            continue
        unit = units.setdefault(name, Unit())
        text = path.read_text()
        object_file = build_directory / path.relative_to(ROOT).with_suffix(".o")
        if path.suffix == ".h":
            unit.header = text
        else:
            unit.source = text
            # A file for another architecture has no object.
            if object_file.exists():
                read_symbols(unit, object_file)
        for include in re.findall(r'^#include "(.+)"', text, re.MULTILINE):
            for header in (path.parent / include, directory / include):
                if header.exists():
                    unit.uses[get_unit_name(header, directory)] = f"includes {include}"
                    break

    definers = {symbol: name for name, unit in units.items() for symbol in unit.defined}
    for name, unit in units.items():
        for symbol in sorted(unit.referenced & definers.keys()):
            unit.uses.setdefault(definers[symbol], f"references {symbol}")
        unit.uses.pop(name, None)
    return units


def get_layer(unit_name: str) -> str:
    return unit_name.split("/")[0]


def get_allowed_layers(layer: str, layers: dict[str, list[str]]) -> set[str]:
    return {layer}.union(*(get_allowed_layers(lower, layers) for lower in layers[layer]))


def check_layers(units: dict[str, Unit], layers: dict[str, list[str]]) -> Iterator[str]:
    for name, unit in units.items():
        if get_layer(name) not in layers:
            yield f"{name}: its directory is in no layer"
        elif name != MODULE_ENTRY_POINT:
            allowed = get_allowed_layers(get_layer(name), layers)
            for other, reason in unit.uses.items():
                if get_layer(other) not in allowed:
                    yield f"{name}: {reason}, but may not use {get_layer(other)}/"


def check_cycles(units: dict[str, Unit]) -> Iterator[str]:
    graph = {name: set(unit.uses) for name, unit in units.items()}
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
        steps = (f"{name} {units[name].uses[other]}" for name, other in zip(cycle, cycle[1:]))
        yield "dependency cycle: " + "; ".join(steps)
        graph[cycle[0]].remove(cycle[1])


def check_own_headers(units: dict[str, Unit], public_headers: Path) -> Iterator[str]:
    """Symbols that other units use are declared in the unit's own header, or in a public one."""
    public = set(re.findall(r"\w+", "".join(map(Path.read_text, public_headers.rglob("*.h")))))
    referenced = set().union(*(unit.referenced for unit in units.values()))
    for name, unit in units.items():
        # Assembly files and per-architecture implementations share one interface header.
        if name.startswith("arch/") or not unit.source.startswith("//"):
            continue
        missing = unit.defined & referenced - public - set(re.findall(r"\w+", unit.header))
        if missing:
            yield f"{name}.h does not declare {', '.join(sorted(missing))}"


def check_reserved_symbols(units: dict[str, Unit]) -> Iterator[str]:
    for name, unit in units.items():
        for owner, pattern in RESERVED_SYMBOLS.items():
            symbols = sorted(filter(pattern.fullmatch, unit.referenced))
            if symbols and get_layer(name) != owner:
                yield f"{name}: only {owner}/ may call {', '.join(symbols)}"


def check_perf_internals(units: dict[str, Unit]) -> Iterator[str]:
    for name, unit in units.items():
        if PERF_INTERNALS.search(unit.source + unit.header):
            if not name.startswith(PERF_INTERNALS_OWNERS):
                yield f"{name}: only core/counter may use event->hw and event->pmu"


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    user_build, module_build = map(Path, sys.argv[1:])
    library = read_units(ROOT / "userspace/lib", user_build)
    module = read_units(ROOT / "module", module_build)
    for units, directory in ((library, user_build), (module, module_build)):
        if not any(unit.defined for unit in units.values()):
            sys.exit(f"{directory} contains no object files")
    findings = [
        *check_layers(library, LIBRARY_LAYERS),
        *check_cycles(library),
        *check_own_headers(library, ROOT / "userspace/include"),
        *check_reserved_symbols(library),
        *check_layers(module, MODULE_LAYERS),
        *check_cycles(module),
        *check_own_headers(module, ROOT / "include"),
        *check_perf_internals(module),
    ]
    for finding in findings:
        print(finding, file=sys.stderr)
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main())
