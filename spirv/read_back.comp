#version 450
// Reads a part of the picture off the canvas: each layer, unfolded, upright, in 64 bits.
#include "histogram.glsl"

layout(push_constant) uniform Push {
    Pairs counts; // Out, by layer, row and column.
    ivec2 corner; // The part's first pixel, from the picture's centre.
    ivec2 origin; // The histogram's first pixel, from the canvas's centre.
    uvec2 size;   // Of the part.
    uint side;    // Each count that is written is the sum over a square of this many pixels a side.
    uint planes[8];       // By layer, a bit for each plane that it is the sum of,
    uint image_planes[8]; // and the same for the pixels past the fold.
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

uvec2 count_at(ivec2 place) {
    uint planes = push.planes[gl_WorkGroupID.y], image_planes = push.image_planes[gl_WorkGroupID.y];
    if (push.is_transposed) place = place.yx;
    bool is_past_the_fold = push.is_folded && place.y < 0;
    if (is_past_the_fold) place.y = push.has_middle_row ? -place.y : (-place.y - 1);

    uvec2 count = sum_of(is_past_the_fold ? image_planes : planes, place);
    // A point on the middle row has its mirror image in the same pixel.
    if (push.has_middle_row && place.y == 0) count = wide_sum(count, sum_of(image_planes, place));
    return count;
}

void main() {
    uint index = gl_GlobalInvocationID.x;
    uvec2 squares = (push.size + push.side - 1) / push.side;
    if (index >= squares.x * squares.y) return;
    uvec2 first = push.side * uvec2(index % squares.x, index / squares.x);
    uvec2 end = min(first + push.side, push.size);
    uvec2 sum = uvec2(0);
    for (uint y = first.y; y < end.y; y++) {
        for (uint x = first.x; x < end.x; x++) sum = wide_sum(sum, count_at(push.corner + ivec2(x, y)));
    }
    push.counts.at[gl_WorkGroupID.y * squares.x * squares.y + index] = sum;
}
