#version 450
// Blurs by weights of 1, 2 and 1 along both axes, which takes one scale of detail off the bands.
#include "planes.glsl"

layout(push_constant) uniform Push {
    Planes smoothed; // Out.
    Planes source;
    int gap;
} push;

void main() {
    if (is_past_the_row(push.smoothed)) return;
    int plane = own_plane(push.smoothed);
    ivec2 place = own_place(push.smoothed);
    float sum = 0;
    for (int y = -1; y <= 1; y++) {
        for (int x = -1; x <= 1; x++) {
            float weight = (2 - abs(x)) * (2 - abs(y));
            sum += weight * read_clamped(push.source, plane, place + push.gap * ivec2(x, y));
        }
    }
    write(push.smoothed, plane, place, sum / 16);
}
