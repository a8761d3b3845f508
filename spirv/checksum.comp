#version 450
// Adds some rows of a plane, each count weighted by a hash of its place, into two 32-bit sums.
#include "histogram.glsl"

layout(push_constant) uniform Push {
    Words sums;
    uint plane, first_row, end_row;
} push;

void main() {
    uvec2 pixel = uvec2(gl_GlobalInvocationID.x, push.first_row);
    if (pixel.x >= histogram.pitch) return;
    uvec2 sums = uvec2(0);
    for (; pixel.y < push.end_row; pixel.y++) {
        uvec2 count = read_count(pixel, push.plane);
        uint hash = scramble(pixel.x + scramble(pixel.y + scramble(push.plane)));
        uvec2 odd_weights = uvec2(hash, scramble(hash)) | 1u;
        sums += (count.x + scramble(count.y)) * odd_weights;
    }
    atomicAdd(push.sums.at[0], sums.x);
    atomicAdd(push.sums.at[1], sums.y);
}
