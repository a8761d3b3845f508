"""Which devices are chosen, on made-up machines."""

from dataclasses import replace

import pytest

from vkbrot.gpu import adapter

BUSES = 0xC1, 0x01, 0x41  # Vulkan's order is not that of the bus.


@pytest.fixture
def three_gpus(monkeypatch):
    real = adapter.choose()[0]
    card = replace(real, name="H100", kind="discrete GPU", vendor="NVIDIA")
    machine = [
        replace(card, index=index, uuid=f"{bus:02x}ab-cdef", pci_address=(0, bus, 0, 0))
        for index, bus in enumerate(BUSES)
    ]
    machine.append(replace(real, index=3, kind="CPU", vendor=None))
    monkeypatch.setattr(adapter, "adapters", lambda: machine)


def chosen(*wishes):
    return [device.index for device in adapter.choose(wishes)]


@pytest.mark.parametrize(
    ("visible", "ours"),
    [("0", [1]), ("2, 1", [0, 2]), ("GPU-41ab", [2]), ("", [0, 1, 2]), ("7", [0, 1, 2])],
)
def test_the_default_and_all_keep_to_the_gpus_that_slurm_names(
    visible, ours, three_gpus, monkeypatch
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setenv("ROCR_VISIBLE_DEVICES", "1")
    assert (chosen(), chosen("all"), chosen(0, "cpu")) == (ours[:1], ours, [0, 3])


def test_a_device_gives_its_place_on_the_bus_as_four_numbers():
    assert list(map(type, adapter._pci_address(adapter.choose()[0].handle))) == [int] * 4
