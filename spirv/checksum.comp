#version 450
// Adds counts, each weighted by a hash of its position, into two 32-bit sums.
#include "frame.glsl"
#include "cells.glsl"

layout(push_constant) uniform Push {
    Pairs counts;
    Words sums;
    uint size, salt;
} push;

void main() {
    uvec2 sums = uvec2(0);
    for (uint i = gl_GlobalInvocationID.x; i < push.size; i += gl_NumWorkGroups.x * gl_WorkGroupSize.x) {
        uint count = push.counts.at[i].x + scramble(push.counts.at[i].y), weight = scramble(i + scramble(push.salt));
        sums += count * (uvec2(weight, scramble(weight)) | 1u);
    }
    atomicAdd(push.sums.at[0], sums.x);
    atomicAdd(push.sums.at[1], sums.y);
}
