"""The back ends for cards can be selected by name. The Rust tests run them."""

import pytest

from fletchgen import Filter


@pytest.mark.parametrize("backend", ["xrt", "xrt-opencl"])
def test_card_backend_without_kernel_is_rejected(monkeypatch, backend):
    monkeypatch.delenv("FLETCHGEN_KERNEL", raising=False)
    with pytest.raises(ValueError, match="a card needs a kernel"):
        Filter("hit$", backend=backend)
