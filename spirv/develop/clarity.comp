#version 450
// The factor on each pixel's level that brings out its contrast with its surroundings.
#include "planes.glsl"

const int SIZES = 4;

layout(push_constant) uniform Push {
    Planes gain; // Out.
    Planes level, logarithm;
    Planes blurs[SIZES]; // Of the logarithm.
    float clarity;
} push;

const float MOST_CONTRAST = 0.25;

// Some devices work it out from exponentials, which overflow.
float safe_tanh(float x) { return tanh(clamp(x, -15, 15)); }

void main() {
    if (is_past_the_row(push.gain)) return;
    ivec2 place = own_place(push.gain);
    float logarithm = read(push.logarithm, 0, place), lift = 0;
    [[unroll]] for (int n = 0; n < SIZES; n++) {
        float detail = logarithm - read(push.blurs[n], 0, place);
        lift += safe_tanh(detail / MOST_CONTRAST);
    }
    float brightness = safe_tanh(read(push.level, 0, place));
    lift -= max(lift, 0) * brightness * brightness;
    write(push.gain, 0, place, exp(lift * push.clarity * MOST_CONTRAST));
}
