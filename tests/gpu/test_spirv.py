"""What the host reads from compiled modules, against layouts worked out by hand from the GLSL."""

import struct

import pytest

from vkbrot.trace.kernels import kernel

SEGMENT = {"last_step": 1, "planes": 2, "on_end": 3, "on_escape": 4}


@pytest.mark.parametrize(
    ("precision", "orbit", "sample"), [("single", 64, 16), ("double", 112, 32)]
)
def test_a_struct_has_the_size_that_it_takes_in_an_array(precision, orbit, sample):
    module = kernel("two_pass", precision)
    assert (module.size_of("Orbit"), module.size_of("Sample")) == (orbit, sample)


def test_a_block_is_packed_with_its_padding_its_signs_and_its_addresses():
    values = {
        "counts": 2**40 + 1,
        "corner": (-1, 2),
        "origin": (3, -4),
        "size": (5, 6),
        "side": 9,
        "planes": [7] * 8,
        "image_planes": [8] * 8,
    }
    planes = values["planes"] + values["image_planes"]
    flags = {"is_transposed": True, "is_folded": False, "has_middle_row": True}
    packed = kernel("read_back").pack("Push", values | flags)
    assert packed == struct.pack("<Q4i22I", 2**40 + 1, -1, 2, 3, -4, 5, 6, 9, *planes, 1, 0, 1)
    assert kernel("read_back").unpack("Push", packed)["origin"] == [3, -4]


def test_an_array_of_structs_has_its_stride_and_ends_in_zeros():
    block = {"pitch": 1, "plane_size": 2, "page_row_bits": 3}
    pages = [{"fields": 4, "low": 5, "high": 6}, {"fields": 7, "low": 8, "high": 9}]
    packed = kernel("carry").pack("Histogram", block | {"pages": pages})
    assert packed == struct.pack("<3I4x3Q8x3Q8x", *range(1, 10)).ljust(16 + 256 * 32, b"\0")


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"segments": [SEGMENT] * 400}, "400 items were given for 329"),
        ({"scene_values": {"center": [0]}}, "bailout_squared"),
        ({"centre": [0, 0]}, "centre"),
        ({"segments": [{"last_step": 1}]}, "on_end"),
    ],
)
def test_values_that_do_not_fit_a_block_are_an_error(change, error):
    module = kernel("direct", "double")
    frame = module.unpack("Scene", bytes(module.size_of("Scene")))
    with pytest.raises((KeyError, ValueError), match=error):
        module.pack("Scene", frame | change)


def test_a_vector_that_is_too_short_is_an_error():
    module = kernel("read_back")
    with pytest.raises(ValueError, match="1 items were given for 2"):
        module.pack("Push", module.unpack("Push", bytes(128)) | {"size": [1]})


def test_a_misspelt_constant_is_an_error():
    with pytest.raises(KeyError, match="VECTOR_WIDHT"):
        kernel("direct", "single").specialization({"VECTOR_WIDHT": 2})


def test_a_kernel_is_specialized_only_by_the_constants_that_it_uses():
    constants = {
        "WORKGROUP_SIZE": 96,
        "VECTOR_WIDTH": 2,
        "ORBITS_UNDER_TEST": 2,
        "SAMPLES_PER_THREAD": 5,
        "ZOOM_STRIDE": 8,
    }
    assert kernel("direct", "single").specialization(constants) == {0: 96, 1: 2, 2: 5}
    assert kernel("interleaved", "single").specialization(constants) == {0: 96, 12: 2, 10: 8}


def test_float_controls_are_asked_for_only_at_the_widths_that_a_module_uses():
    def growth(module, *controls):
        return len(module.code(*controls)) - len(module.code([], []))

    one_control = 4 * (2 + 4)  # A capability and an execution mode.
    assert growth(kernel("direct", "single"), [32, 64], [64]) == one_control
    assert growth(kernel("pilot", "double"), [32, 64], [64]) == 3 * one_control
    assert growth(kernel("carry"), [32, 64], [32, 64]) == 0
