"""Extends maturin's build backend so that the wheel also installs the `fletchgen` command.

maturin builds one Cargo target per wheel. The command is a second target, so the extension module
has no command-line dependency and the command starts without an interpreter.
"""

import argparse
import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import maturin  # type: ignore[import-untyped]
from maturin import build_editable, build_sdist

__all__ = ["build_editable", "build_sdist", "build_wheel"]

# maturin adds this directory to the wheel if it exists, and pip installs its `scripts` on PATH.
DATA_DIRECTORY = Path("fletchgen._native.data")


def build_command(maturin_arguments: list[str]) -> str:
    """Builds the command for maturin's `--profile` and `--target`, and returns its path."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--profile", default="release")
    parser.add_argument("--target")
    options = vars(parser.parse_known_args(maturin_arguments)[0])
    # Selecting both packages unifies their features, as maturin's build does.
    packages = ["--package=fletchgen", "--package=fletchgen-python"]
    command = ["cargo", "build", *packages, "--bin=fletchgen"]
    command += [f"--{name}={value}" for name, value in options.items() if value]
    output = subprocess.check_output([*command, "--message-format=json-render-diagnostics"])
    paths = (json.loads(line).get("executable") for line in output.splitlines())
    return str(next(filter(None, paths)))


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    arguments = maturin.get_maturin_pep517_args(config_settings)
    executable = build_command(arguments)
    # With the command's feature set, Cargo reuses every dependency that it has just compiled.
    config_settings = {"maturin.build-args": [*arguments, "--features=fletchgen/default"]}
    scripts_directory = DATA_DIRECTORY / "scripts"
    scripts_directory.mkdir(parents=True, exist_ok=True)
    try:
        shutil.copy(executable, scripts_directory)
        return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))
    finally:
        shutil.rmtree(DATA_DIRECTORY)
