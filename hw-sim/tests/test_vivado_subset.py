"""Searches the synthesizable VHDL for constructs that Vivado's guides exclude or do not list.

The guides are UG901 for synthesis, and UG900 for the simulator that hardware emulation uses.
"""

import re
from pathlib import Path

import pytest

VHDL_DIRECTORY = Path(__file__).parents[2] / "templates/vhdl"

# Each construct has a regex that finds it, and an example.
UNSUPPORTED_CONSTRUCTS = {
    "entity statement part": (
        r"\bentity \S+ is\b(?:(?!\bend entity\b).)*\bbegin\b",
        "entity e is begin end entity e;",
    ),
    "deferred constant": (r"\bconstant \w+ : (?:(?!:=)[^;])*;", "constant c : natural;"),
    "timing or guard": (r"\b(wait|after|transport|guarded|disconnect)\b", "q <= d after 1 ns;"),
    "type without a circuit": (r"\b(real|time|access|file|linkage|new)\b", "signal s : real;"),
    "assertion": (r"\bassert\b", "assert valid;"),
    "power of a base other than 2": (r"(?<!\b2) \*\* ", "n := 12 ** k;"),
    "unlisted attribute": (
        r"[\w)]'(?!(high|low|left|right|range|reverse_range|length|pos|ascending)\b)[a-z_]{2,}",
        "signal s : d'subtype;",
    ),
    "open index constraint": (r"\(open\)", "signal s : vector_array(open)(7 downto 0);"),
    "alias without a subtype": (r"\balias \w+ is\b", "alias a is b;"),
}


def read_code(path):
    """Returns the text of `path` on one line, without comments and template tags."""
    text = re.sub(r"(?s)\{%.*?%\}|\{#.*?#\}", " ", path.read_text())
    text = re.sub(r"(?s)\{\{.*?\}\}", "name", text)
    return " ".join(re.sub("--.*", "", text).lower().split())


@pytest.mark.parametrize("construct", UNSUPPORTED_CONSTRUCTS)
def test_construct_is_absent(construct):
    pattern, example = UNSUPPORTED_CONSTRUCTS[construct]
    assert re.search(pattern, example)
    paths = [path for path in VHDL_DIRECTORY.rglob("*.vhd*") if path.parent.name != "testbench"]
    assert paths
    matches = {path.name: re.search(pattern, read_code(path)) for path in paths}
    assert not {name: match[0] for name, match in matches.items() if match}
