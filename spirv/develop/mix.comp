#version 450
// All the guide's layers as one: each pixel's level, the logarithm of that, and its mean layer.
#include "planes.glsl"
#include "tone.glsl"

layout(push_constant) uniform Push {
    Planes level, logarithm, hue; // Out.
    Planes guide;
    Tone tone;
} push;

const float DARKNESS = 0.01;

void main() {
    if (is_past_the_row(push.guide)) return;
    ivec2 place = own_place(push.guide);
    vec3 sums = mixed(push.tone, push.guide, place);
    float level = level_of(push.tone, sums[0]);
    write(push.level, 0, place, level);
    write(push.logarithm, 0, place, log(level + DARKNESS));
    write(push.hue, 0, place, sums[1] / (sums[0] + TINY));
    if (push.tone.is_round) write(push.hue, 1, place, sums[2] / (sums[0] + TINY));
}
