#version 450
// Reads a part of the picture off the canvas: one layer, unfolded, upright, in 64 bits.
#include "histogram.glsl"

layout(push_constant) uniform Push {
    Pairs counts; // Out, by row and column.
    ivec2 corner; // The part's first pixel, from the picture's centre.
    ivec2 origin; // The histogram's first pixel, from the canvas's centre.
    uvec2 size;
    uint planes;  // A bit for each plane that the layer is the sum of,
    uint image_planes; // and the same for the pixels past the fold.
    bool is_transposed, is_folded;
    bool has_middle_row; // Which the fold runs through.
} push;

uvec2 sum_of(uint planes, ivec2 place) {
    uvec2 count = uvec2(0);
    for (; planes != 0; planes &= planes - 1) {
        count = wide_sum(count, read_count(uvec2(place - push.origin), findLSB(planes)));
    }
    return count;
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index >= push.size.x * push.size.y) return;
    ivec2 place = push.corner + ivec2(index % push.size.x, index / push.size.x);
    if (push.is_transposed) place = place.yx;
    bool is_past_the_fold = push.is_folded && place.y < 0;
    if (is_past_the_fold) place.y = push.has_middle_row ? -place.y : (-place.y - 1);

    uvec2 count = sum_of(is_past_the_fold ? push.image_planes : push.planes, place);
    // A point on the middle row has its mirror image in the same pixel.
    if (push.has_middle_row && place.y == 0) count = wide_sum(count, sum_of(push.image_planes, place));
    push.counts.at[index] = count;
}
