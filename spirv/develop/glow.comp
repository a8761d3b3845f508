#version 450
// Adds up the light that has spilt by each distance.
#include "planes.glsl"

const int SIZES = 3;

layout(push_constant) uniform Push {
    Planes glow; // Out.
    Planes blurs[SIZES];
    float amounts[SIZES];
} push;

void main() {
    if (is_past_the_row(push.glow)) return;
    int channel = own_plane(push.glow);
    ivec2 place = own_place(push.glow);
    float sum = 0;
    [[unroll]] for (int n = 0; n < SIZES; n++) {
        sum += push.amounts[n] * read(push.blurs[n], channel, place);
    }
    write(push.glow, channel, place, sum);
}
