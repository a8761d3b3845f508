#version 450
// Adds some rows of a plane, each count weighted by a hash of its place, into two 32-bit sums.
#include "frame.glsl"
#include "cells.glsl"
#include "counters.glsl"

layout(push_constant) uniform Push {
    Words sums;
    uint plane, first_row, end_row;
} push;

void main() {
    uvec2 sums = uvec2(0), pixel = uvec2(gl_GlobalInvocationID.x, push.first_row);
    if (pixel.x >= frame.pitch) return;
    for (; pixel.y < push.end_row; pixel.y++) {
        uvec2 count = read_counter(page_of(pixel), counter_of(pixel, push.plane));
        uint weight = scramble(pixel.x + scramble(pixel.y + scramble(push.plane)));
        sums += (count.x + scramble(count.y)) * (uvec2(weight, scramble(weight)) | 1u);
    }
    atomicAdd(push.sums.at[0], sums.x);
    atomicAdd(push.sums.at[1], sums.y);
}
