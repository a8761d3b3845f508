#version 450
// Keeps the part of each pixel's light that spills, as glow, on to its surroundings.
#include "planes.glsl"

layout(push_constant) uniform Push {
    vec3 ground;
    Planes light; // In and out.
} push;

const float HIGHLIGHT = 0.25, MOST_SPILT = 4;

void main() {
    if (is_past_the_row(push.light)) return;
    ivec2 place = own_place(push.light);
    vec3 marks = read_color(push.light, place) - push.ground;
    float peak = peak_of(abs(marks));
    write_color(push.light, place, marks * (peak / (peak + HIGHLIGHT) / max(peak / MOST_SPILT, 1)));
}
