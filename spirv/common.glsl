// What every kernel starts from: buffers reached by address, and a few integer helpers.
#ifndef COMMON_GLSL
#define COMMON_GLSL
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x_id = 0) in; // The host calls it WORKGROUP_SIZE.

// A bool in a struct that a kernel stores. Given a real one, glslc would store each member by
// itself, and claim alignments for them that are false.
#define flag uint

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Pairs { uvec2 at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Quads { uvec4 at[]; };

// Unlike && and ||, these do not branch.
bool both(bool a, bool b) { return all(bvec2(a, b)); }
bool either(bool a, bool b) { return any(bvec2(a, b)); }

uint low_bits(uint x, uint count) { return x & ((1u << count) - 1); }

// A hash in which every bit of the result depends on every bit of x.
uint scramble(uint x) {
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

// Not every device has 64-bit integers, so one is two words, the low one first.
uvec2 wide_sum(uvec2 a, uvec2 b) {
    uint carry;
    uint low = uaddCarry(a.x, b.x, carry);
    return uvec2(low, a.y + b.y + carry);
}

uvec2 wide_difference(uvec2 a, uvec2 b) {
    uint borrow;
    uint low = usubBorrow(a.x, b.x, borrow);
    return uvec2(low, a.y - b.y - borrow);
}

// By 1 to 31 bits.
uvec2 wide_shifted_left(uvec2 a, uint bits) {
    return uvec2(a.x << bits, (a.y << bits) | (a.x >> (32 - bits)));
}

void wide_atomic_add(Words words, uint index, uint amount) {
    uint before = atomicAdd(words.at[index], amount);
    if (before > ~amount) atomicAdd(words.at[index + 1], 1u);
}

#endif
