#version 450
// Reads a part of the picture off the canvas: one layer, unfolded, upright, in 64 bits.
#include "frame.glsl"
#include "counters.glsl"

layout(push_constant) uniform Push {
    Pairs counts;    // Out, by row and column.
    ivec2 corner;    // The part's first pixel, from the picture's centre.
    uvec2 size;
    uint planes;     // A bit for each plane that the layer is the sum of.
    uint transposed;
} push;

void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index >= push.size.x * push.size.y) return;
    ivec2 place = push.corner + ivec2(index % push.size.x, index / push.size.x);
    if (push.transposed != 0) place = place.yx;

    bool has_middle_row = FOLDED && frame.bias.y != 0.0;
    if (FOLDED && place.y < 0) place.y = has_middle_row ? -place.y : -place.y - 1;
    uvec2 pixel = uvec2(place - frame.origin), count = uvec2(0);
    for (uint planes = push.planes; planes != 0; planes &= planes - 1)
        count = plus(count, read_counter(page_of(pixel), counter_of(pixel, findLSB(planes))));

    // A point on the middle row shares it with its own mirror image.
    push.counts.at[index] = has_middle_row && place.y == 0 ? plus(count, count) : count;
}
