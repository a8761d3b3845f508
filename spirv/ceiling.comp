#version 450
// The benchmark's yardsticks: bare steps of an orbit, and bare adds at random places.
#include "frame.glsl"
#include "orbit.glsl"
#include "cells.glsl"

layout(push_constant) uniform Push {
    Words words;
    uint size;
    uint blocks; // Of 16 steps of two orbits.
    uint adds;
    uint salt;
} push;

void main() {
    uint state = scramble(gl_GlobalInvocationID.x + scramble(push.salt));
    real2 c = real2(-0.5, 0.1) + real(state & 1023) * 1e-5, d = c * 0.5, z = c, w = d;
    for (uint block = 0; block < push.blocks; block++)
        [[unroll]] for (uint k = 0; k < 16; k++) {
            z = advance(z, c);
            w = advance(w, d);
        }
    if (z == w) push.words.at[0] = 0; // Never so, but the compiler cannot know.

    for (uint add = 0; add < push.adds; add++) {
        uint at, unused;
        umulExtended(scramble(state += 0x9e3779b9u), push.size, at, unused);
        atomicAdd(push.words.at[at], 1u);
    }
}
