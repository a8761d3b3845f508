#version 450
// Reads a part of the picture off the canvas: one layer, unfolded, upright, in 64 bits.
#include "histogram.glsl"

layout(push_constant) uniform Push {
    Pairs counts; // Out, by row and column.
    ivec2 corner; // The part's first pixel, from the picture's centre.
    ivec2 origin; // The histogram's first pixel, from the canvas's centre.
    uvec2 size;
    uint planes;  // A bit for each plane that the layer is the sum of.
    bool is_transposed, is_folded;
    bool has_middle_row; // Which the fold runs through.
} push;

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index >= push.size.x * push.size.y) return;
    ivec2 place = push.corner + ivec2(index % push.size.x, index / push.size.x);
    if (push.is_transposed) place = place.yx;
    if (push.is_folded && place.y < 0) place.y = push.has_middle_row ? -place.y : (-place.y - 1);

    uvec2 count = uvec2(0);
    for (uint planes = push.planes; planes != 0; planes &= planes - 1) {
        count = wide_sum(count, read_count(uvec2(place - push.origin), findLSB(planes)));
    }

    // A point on the middle row has its mirror image in the same pixel.
    bool counts_twice = push.has_middle_row && place.y == 0;
    push.counts.at[index] = counts_twice ? wide_sum(count, count) : count;
}
