"""The package installs the `fletchgen` command."""

import subprocess
import sysconfig
from pathlib import Path


def test_installed_command_filters_a_file(tmp_path):
    (tmp_path / "app.log").write_text("fine\ntimeout\n")
    command = Path(sysconfig.get_path("scripts"), "fletchgen")
    output = subprocess.check_output([command, "filter", tmp_path / "app.log", "--regex", "out$"])
    assert output == b"timeout\n"
