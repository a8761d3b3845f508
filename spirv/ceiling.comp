#version 450
// The benchmark's yardsticks: bare steps of an orbit, and bare adds at random places.
#include "common.glsl"
#include "real.glsl"

layout(push_constant) uniform Push {
    Words words;
    uint size;
    uint steps; // A multiple of 32, for two orbits together.
    uint adds;
    uint salt;
} push;

// The Mandelbrot set's step, in the six operations that it takes in a render.
real2 advance(real2 z, real2 c) {
    precise real2 next = real2((z.x * z.x - z.y * z.y) + c.x, fma(real(2.0), z.x * z.y, c.y));
    return next;
}

void main() {
    uint state = scramble(gl_GlobalInvocationID.x + scramble(push.salt));
    real2 c = real2(-0.5, 0.1) + real(state & 1023) * 1e-5, other_c = c * 0.5;
    real2 z = c, other_z = other_c;
    for (uint step = 0; step < push.steps; step += 32) {
        [[unroll]] for (uint k = 0; k < 16; k++) {
            z = advance(z, c);
            other_z = advance(other_z, other_c);
        }
    }
    if (z == other_z) push.words.at[0] = 0; // Never so, but the compiler cannot know.

    for (uint add = 0; add < push.adds; add++) {
        state += 0x9e3779b9u;
        uint place, unused;
        umulExtended(scramble(state), push.size, place, unused);
        atomicAdd(push.words.at[place], 1u);
    }
}
