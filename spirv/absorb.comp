#version 450
// Adds some rows of a plane to another histogram, which has the same shape, 32-bit counters and
// no strips.
#include "histogram.glsl"

layout(push_constant) uniform Push {
    Words low, high; // Of the other's page that has these rows.
    uint plane, first_row;
} push;

void main() {
    uvec2 pixel = uvec2(gl_GlobalInvocationID.x, push.first_row + gl_WorkGroupID.y);
    if (pixel.x >= histogram.pitch) return;
    uvec2 count = read_count(pixel, push.plane);
    if (count == uvec2(0)) return;
    uint counter = counter_in_strips(pixel, push.plane, 0);
    uvec2 sum = wide_sum(count, total_of(push.low.at[counter], push.high.at[counter]));
    push.low.at[counter] = low_bits(sum.x, LOW_BITS);
    push.high.at[counter] = (sum.x >> LOW_BITS) | (sum.y << (32 - LOW_BITS));
}
