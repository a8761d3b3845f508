#version 450
// Sorts cells by following a disc that holds every orbit of the cell, rounding included:
//   barren cells provably plot nothing in the window, and are dropped;
//   smooth cells provably escape soon and on one leg, so their orbits need no test;
//   rough cells are all the others.
// Each verdict errs towards rough, so inexact arithmetic here cannot change a count.
#include "frame.glsl"
#include "orbit.glsl"
#include "cells.glsl"
#include "view.glsl"

layout(push_constant) uniform Push {
    Pairs leaves;
    Pairs cells;       // Out: smooth cells from the front, rough ones from the back.
    uint levels;       // Each leaf is 4^levels cells.
    uint first, end, capacity;
    uint smooth_steps; // The latest escape of a smooth cell.
    uint steps;        // How long to follow a disc; 0 calls every cell rough.
} push;

const uint BARREN = DONE, ROUGH = LEG_MASK; // Any other verdict is a smooth cell's first plot leg.
const real SAFETY = 1.0001;

shared uint found[2], base[2];

uint even_bits(uint x) {
    x &= 0x55555555u;
    x = (x | x >> 1) & 0x33333333u;
    x = (x | x >> 2) & 0x0f0f0f0fu;
    x = (x | x >> 4) & 0x00ff00ffu;
    return (x | x >> 8) & 0xffffu;
}

// In Morton order, so that cells near in the list are near in the plane.
uvec2 cell_number(uint index) {
    uvec2 leaf = push.leaves.at[index >> 2 * push.levels];
    uint child = index & (1u << 2 * push.levels) - 1, side_bits = 32 - depth_of(leaf) - push.levels;
    uvec2 corner = corner_of(leaf) | uvec2(even_bits(child), even_bits(child >> 1)) << side_bits;
    return uvec2(corner.x | 1u << side_bits - 1, corner.y | leaf.y & (SHARING | HALVED));
}

bool all_in_bulbs(real2 c, real radius) {
    real far = length(c - real2(0.25, 0.0)) + radius;
    real slope = ((4.0 * far + 3.0) * far + 0.5) * far; // Bounds the gradient of cardioid().
    return BULBS && (cardioid(c) + slope * radius < -1e-6 || length(c + real2(1.0, 0.0)) + radius < 0.2499);
}

// A sample that shares may reach this window through its peers, from anywhere in the view.
bool may_plot(real2 z, real2 c, real radius, bool shares) {
    real slack = (radius + 4.0 * ROUNDING * (length(z) + 4.0 + length(frame.center))) * SAFETY;
    if (shares) return all(lessThanEqual(distances_from_center(z), frame.view_reach + slack));
    real margin = slack * length(frame.to_column) + 1.0;
    real2 low = frame.low - margin, high = frame.high + margin;
    if (is_within(on_canvas(z, c), low, high)) return true;
    return MIRRORED && !FOLDED && is_within(on_canvas(conjugate(z), conjugate(c)), low, high);
}

// The radius of a disc after a step, before the spread of c is added.
real grown(real size, real radius) {
    real far = size + radius, below = 1.0;
    [[unroll]] for (uint k = 1; k < POWER; k++) below *= far;
    real stretch = POWER == 2 ? size + far : real(POWER) * below;
    return stretch * radius * SAFETY + real(POWER) * ROUNDING * (below * far + 2.0);
}

uint judge(uvec2 cell) {
    real2 c = middle_of(cell);
    real spread = real(1u << 32 - depth_of(cell)) * UNIT * 0.7072 + ROUNDING;
    if (frame.trapped_leg == DONE && all_in_bulbs(c, spread)) return BARREN;

    real2 z = frame.start, mark = z;
    real bailout = sqrt(frame.bailout_squared), radius = 0.0, mark_radius = -1.0;
    uint leg = FIRST_LEG, first_escape_leg = DONE;
    bool plots = false;
    for (uint step = 1; step <= push.steps; step++) {
        radius = grown(length(z), radius) + spread;
        z = advance(z, c);
        real size = length(z);
        if (!(radius < bailout + size && size < 1e15)) return ROUGH;
        plots = plots || step >= min(frame.first_point, 2) && may_plot(z, c, PROJECTED ? radius + spread : radius, is_sharing(cell));

        if (first_escape_leg == DONE && (size + radius) * SAFETY > bailout) first_escape_leg = leg;
        if (size > (bailout + radius) * SAFETY) {
            if (!plots) return BARREN;
            uint next = frame.legs[leg].on_escape;
            bool is_smooth = step <= push.smooth_steps && !is_sharing(cell);
            return first_escape_leg == leg && (next == DONE || is_smooth) ? next : ROUGH;
        }

        bool repeats = (distance(z, mark) + radius) * SAFETY < mark_radius;
        if (step == frame.legs[leg].last_step) leg = frame.legs[leg].on_end;
        if (repeats || leg == frame.trapped_leg) {
            bool wanted = frame.trapped_leg != DONE || first_escape_leg != DONE;
            return plots && wanted ? ROUGH : BARREN;
        }
        if (step >= 32 && passed_power_of_two(step - 1, step)) {
            radius *= 1.25; // Room for a later disc to fall inside this one.
            mark = z;
            mark_radius = radius;
        }
    }
    return ROUGH;
}

void main() {
    uint index = push.first + gl_GlobalInvocationID.x, me = gl_LocalInvocationID.x;
    if (me < 2) found[me] = 0;
    barrier();

    uvec2 cell = cell_number(min(index, push.end - 1));
    uint verdict = index < push.end ? judge(cell) : BARREN;
    uint kind = verdict == ROUGH ? ROUGH_CELLS : SMOOTH_CELLS;
    uint rank = verdict == BARREN ? 0 : atomicAdd(found[kind], 1u);
    barrier();
    if (me < 2) base[me] = atomicAdd(frame.status.at[me], found[me]);
    barrier();

    uint at = base[kind] + rank;
    if (verdict == ROUGH) push.cells.at[push.capacity - 1 - at] = cell;
    else if (verdict != BARREN) push.cells.at[at] = uvec2(cell.x, cell.y | verdict);
}
