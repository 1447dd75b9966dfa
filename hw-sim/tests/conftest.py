import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def add_tools_to_path():
    """Prepends fletchgen's tool directory to PATH, as the command does, and requires GHDL 5+."""
    data_directory = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    tools_directory = Path(os.environ.get("FLETCHGEN_TOOLS", data_directory / "fletchgen/tools"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(tools_directory.resolve() / "bin"), prepend=os.pathsep)
        remedy = "run scripts/install-tools.sh"
        assert shutil.which("ghdl"), f"GHDL is missing: {remedy}"
        version_text = subprocess.check_output(["ghdl", "--version"], text=True)
        major_version = int(re.search(r"\d+", version_text)[0])
        assert major_version >= 5, f"GHDL {major_version} synthesizes incorrect netlists: {remedy}"
        yield
