#version 450
// Turns counts into densities.
#include "planes.glsl"

layout(push_constant) uniform Push {
    Planes densities; // Out.
    Pairs counts;
    float one_count;
} push;

void main() {
    if (is_past_the_row(push.densities)) return;
    int index = index_in(push.densities, own_plane(push.densities), own_place(push.densities));
    vec2 count = vec2(push.counts.at[index]);
    push.densities.values.at[index] = (count[0] + count[1] * 4294967296.0) * push.one_count;
}
