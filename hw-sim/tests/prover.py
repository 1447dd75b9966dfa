"""Verifies the property wrappers in templates/vhdl/formal against netlists synthesized by GHDL."""

import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

VHDL_DIRECTORY = Path(__file__).parents[2] / "templates/vhdl"

# These timeouts only stop a hanging tool: every proof finishes in a small fraction of them.
# ABC counts CPU time, so the load on the machine does not affect its limit.
CPU_TIMEOUT_SECONDS = 900
WALL_TIMEOUT_SECONDS = 4 * CPU_TIMEOUT_SECONDS
COVER_CYCLES = 100
INDUCTION_CYCLES = 8

# The sizes that are not generics. Each has a regex for the text that precedes its value in the
# library, and the amount to subtract from the size to obtain that value.
LIBRARY_SIZES = {
    "burst_beats": (r"constant burst_beats +: positive := ", 0),
    "address_bits": (r"subtype address_t is unsigned\(", 1),
    "index_bits": (r"subtype index_t is unsigned\(", 1),
}


@dataclass
class Model:
    block: str
    generics: dict
    # The wrapper's parameters. Those in LIBRARY_SIZES are also set in a copy of the library.
    parameters: dict = field(default_factory=dict)
    # The names of the assertions to prove, as space-separated globs.
    assertions: str = "*"
    # Whether to also prove the lemmas on the block's internal signals, which make the wrapper's
    # assertions inductive.
    with_lemmas: bool = False


def run_tool(directory, *command):
    """Runs `command` in `directory`, and returns its standard output."""
    process = subprocess.run(
        command,
        cwd=directory,
        capture_output=True,
        text=True,
        timeout=WALL_TIMEOUT_SECONDS,
        check=False,
    )
    assert process.returncode == 0, (
        f"{command[0]} exited with status {process.returncode}:\n{process.stdout}{process.stderr}"
    )
    return process.stdout


def copy_library(directory, parameters):
    """Copies the library to `directory` with the sizes in `parameters`. Returns the file names."""
    paths = [*VHDL_DIRECTORY.glob("library/*.vhd"), *VHDL_DIRECTORY.glob("parquet/*.vhd")]
    sources = {path.name: path.read_text() for path in sorted(paths)}
    for name in parameters.keys() & LIBRARY_SIZES.keys():
        prefix, decrement = LIBRARY_SIZES[name]
        pattern = re.compile(rf"({prefix})\d+")
        replacement = rf"\g<1>{parameters[name] - decrement}"
        assert any(map(pattern.search, sources.values())), f"the library does not define {name}"
        sources = {file: pattern.sub(replacement, text) for file, text in sources.items()}
    for file, text in sources.items():
        (directory / file).write_text(text)
    return list(sources)


def build_model(directory, model):
    """Writes assert.aig and cover.aig, with one output per failed assertion or reached cover."""
    block = model.block
    sources = copy_library(directory, model.parameters)
    generics = [f"-g{name}={str(value).lower()}" for name, value in model.generics.items()]
    synthesis = ["ghdl", "--synth", "--std=08", "--no-formal", "--out=verilog", *generics]
    (directory / "block.v").write_text(run_tool(directory, *synthesis, *sources, "-e", block))

    shutil.copytree(VHDL_DIRECTORY / "formal", directory, dirs_exist_ok=True)
    parameters = model.generics | model.parameters
    settings = " ".join(f"-set {name} {int(value)}" for name, value in parameters.items())
    script = f"""
        read_verilog block.v
        proc; flatten; memory -nordff; setattr -set hierconn 1 w:*
        read_verilog -formal -sv {"-DWITH_LEMMAS" * model.with_lemmas} properties.sv {block}.sv
        chparam {settings} {block}_proof
        hierarchy -check -top {block}_proof
        proc; flatten; opt -fast -keepdc; memory -nordff
        setundef -undriven -anyseq; opt -fast -noff -fine; wreduce
        design -save flattened
    """
    for kind, globs in [("assert", model.assertions.split()), ("cover", ["*"])]:
        selections = [f"t:${kind} c:{glob} %i" for glob in globs]
        script += f"""
            design -load flattened
            {"; ".join(f"select -assert-any {cells}" for cells in selections)}
            techmap -map named_outputs.v {" ".join(selections)}
            delete t:$assert t:$cover
            expose w:*.hit w:*_TECHMAP_REPLACE_* %d
            select -write {kind}.names o:*
            opt_clean; techmap; setundef -anyseq; dffunmap; aigmap; opt_clean
            write_aiger -zinit -map {kind}.map {kind}.aig
        """
    (directory / "build.ys").write_text(script)
    run_tool(directory, "yosys", "-q", "build.ys")


def run_engine(directory, kind, engine):
    """Runs the ABC script `engine` on `kind`.aig. Returns the asserted outputs' names and the log."""
    script = f"read {kind}.aig; fold; strash; {engine} -T {CPU_TIMEOUT_SECONDS}"
    log = run_tool(directory, "yosys-abc", "-c", script)
    asserted = re.findall(r"Output +(\d+) .*was (?:trivially )?asserted", log)
    outputs = re.findall(r"output (\d+) 0 (.+)\.hit", (directory / f"{kind}.map").read_text())
    return {name for index, name in outputs if index in asserted and "_TECHMAP_" not in name}, log


def check_assertions(directory, engine, success_pattern):
    """Fails if `engine` finds a counterexample, or if its log does not match `success_pattern`."""
    violated, log = run_engine(directory, "assert", f"scleanup; dc2; scorr; dc2; {engine}")
    assert not violated, f"assertions violated: {', '.join(violated)}\n{log}"
    assert re.search(success_pattern, log), f"the proof is undecided:\n{log}"


def prove_assertions(directory, model):
    """Fails unless the assertions are true in every reachable state."""
    if not model.with_lemmas:
        check_assertions(directory, "pdr -q -nc", "Property proved")
        return
    base_cycles = INDUCTION_CYCLES + 2
    check_assertions(
        directory, f"bmc3 -F {base_cycles}", f"No output asserted in {base_cycles} frames"
    )
    _, log = run_engine(directory, "assert", f"dc2; orpos; ind -F {INDUCTION_CYCLES}")
    assert "Networks are equivalent" in log, f"the assertions are not inductive:\n{log}"


def check_covers(directory):
    """Fails unless every cover is reachable within COVER_CYCLES under the assumptions."""
    covers = set(re.findall(r"/(.+)\.hit", (directory / "cover.names").read_text()))
    reached, log = run_engine(directory, "cover", f"bmc3 -a -x -F {COVER_CYCLES}")
    assert covers and reached == covers, f"covers not reached: {', '.join(covers - reached)}\n{log}"
