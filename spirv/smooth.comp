#version 450
// Traces smooth cells. The survey has said where their orbits belong, so each is plotted as it is
// computed. Neighbouring lanes take consecutive passes of one cell, and so stay in step.
#include "frame.glsl"
#include "orbit.glsl"
#include "cells.glsl"
#include "plot.glsl"

layout(push_constant) uniform Push {
    Pairs cells;
    Quads shifts;   // One for each pass.
    uint first, end, passes;
    uint lane_bits; // 2^lane_bits lanes share a cell.
} push;

void trace_together(uvec2 cell, uvec4 jitter, uint first_pass) {
    real2 c[VECTOR_WIDTH], z[VECTOR_WIDTH];
    bool alive[VECTOR_WIDTH];
    [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) {
        uint pass = first_pass + (v << push.lane_bits);
        alive[v] = pass < push.passes;
        c[v] = sample_in(cell, jitter, push.shifts.at[min(pass, push.passes - 1)]);
        z[v] = frame.start;
    }

    Leg leg = frame.legs[cell.y & LEG_MASK];
    for (uint step = 1;; step++) {
        bool any_alive = false;
        [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) {
            z[v] = advance(z[v], c[v]);
            if (alive[v] && step >= frame.first_point && leg.planes != 0) plot(z[v], c[v], leg.planes, weight_of(cell));
            if (METERED && alive[v]) steps_taken++;
            alive[v] = alive[v] && !has_escaped(z[v]);
            any_alive = any_alive || alive[v];
        }
        if (!any_alive) return;
        if (step == leg.last_step) {
            if (leg.on_end == DONE) return;
            leg = frame.legs[leg.on_end];
        }
    }
}

void main() {
    open_cache();
    uint thread = gl_WorkGroupID.y * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    uint index = push.first + (thread >> push.lane_bits), lane = thread & (1u << push.lane_bits) - 1;
    if (index < push.end) {
        uvec2 cell = push.cells.at[index];
        uvec4 jitter = jitter_of(cell, frame.key);
        uint stride = VECTOR_WIDTH << push.lane_bits, first = gl_WorkGroupID.x * SAMPLES_PER_THREAD * stride;
        uint end = min(first + SAMPLES_PER_THREAD * stride, push.passes);
        for (uint pass = first + lane; pass < end; pass += stride) trace_together(cell, jitter, pass);
    }
    flush_cache();
    report_meters();
}
