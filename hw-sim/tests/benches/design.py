"""The design's manifest, a row generator and the reference matcher. cocotb seeds `random`."""

import json
import os
import random
import re
from pathlib import Path

MANIFEST_PATH = Path(os.environ["MANIFEST"])
MANIFEST = json.loads(MANIFEST_PATH.read_text())
IS_LOADABLE = "banks" in MANIFEST

if IS_LOADABLE:
    # The patterns of the program in the kernel's VHDL test bench, which has one per bank.
    PATTERNS = [f"b{bank_index}=[0-9]+ ?ms" for bank_index in range(MANIFEST["banks"])]
    TOKEN_SETS = [["b0=", "b1=", "7", " ", "ms", "é"], ["b0=1", "2", "ms"], ["b1=4ms", "m", "s"]]
else:
    PATTERNS = [os.environ["PATTERN"]]
    TOKEN_SETS = [["a", "b", "c", "é", " ", "x"], ["ab", "c ", "cc "], ["a", "bé", "c"]]


def read_program():
    """Returns the bytes of the program in a loadable kernel's VHDL test bench."""
    text = MANIFEST_PATH.with_name("tb").joinpath(f"{MANIFEST['top']}_tb.vhd").read_text()
    return bytes(map(int, re.findall(r"\d+", re.search(r"The program\n([\d,\s]+)", text)[1])))


def generate_row():
    """Returns a row. Most are short, so that several end in one beat; a few exceed two beats."""
    tokens = random.choice(TOKEN_SETS)
    token_count = random.choices([0, 1, 3, 6, 70], weights=[3, 4, 10, 10, 1])[0]
    return "".join(random.choices(tokens, k=token_count)).encode()


def is_match(row, output_index=0):
    return re.search(PATTERNS[output_index], row.decode()) is not None
