#version 450
// Sorts cells by following a disc that holds every orbit of the cell, rounding included:
//   culled cells provably plot nothing in the window, and are dropped;
//   direct cells provably escape soon and on one segment, so their orbits need no test;
//   two-pass cells are all the others.
// Each verdict errs towards two-pass, so inexact arithmetic here cannot change a count.
#include "scene.glsl"
#include "orbit.glsl"
#include "cells.glsl"
#include "view.glsl"

layout(push_constant) uniform Push {
    Status status;
    Pairs leaves;
    Pairs cells;  // Out: direct cells from the front, two-pass ones from the back.
    uint levels;  // Each leaf is 4^levels cells.
    uint first, end, capacity;
    uint latest_direct_escape;
    uint steps;   // How long to follow a disc. With 0, only the bulbs are culled.
} push;

const uint CULLED = DONE, TWO_PASS = SEGMENT_MASK; // Any other verdict is a direct cell's first segment.
const real SAFETY = 1.0001;

uint even_bits(uint x) {
    x &= 0x55555555u;
    x = (x | (x >> 1)) & 0x33333333u;
    x = (x | (x >> 2)) & 0x0f0f0f0fu;
    x = (x | (x >> 4)) & 0x00ff00ffu;
    return (x | (x >> 8)) & 0xffffu;
}

// In Morton order, so that cells near in the list are near in the plane.
uvec2 cell_at(uint index) {
    uvec2 leaf = push.leaves.at[index >> (2 * push.levels)];
    uint child = low_bits(index, 2 * push.levels);
    uint side_bits = 32 - depth_of(leaf) - push.levels;
    uvec2 corner = corner_of(leaf) | (uvec2(even_bits(child), even_bits(child >> 1)) << side_bits);
    return uvec2(corner.x | (1u << (side_bits - 1)), corner.y | (leaf.y & CELL_FLAGS));
}

bool is_all_in_bulbs(real2 c, real radius) {
    real far = length(c - real2(0.25, 0.0)) + radius;
    real slope = ((4.0 * far + 3.0) * far + 0.5) * far; // Bounds the gradient of cardioid().
    bool is_in_cardioid = cardioid(c) + slope * radius < -1e-6;
    bool is_in_second_bulb = length(c + real2(1.0, 0.0)) + radius < 0.2499;
    return HAS_BULBS && (is_in_cardioid || is_in_second_bulb);
}

bool may_plot(uvec2 cell, real2 z, real2 c, real radius) {
    real largest_term = length(z) + length(in_source(c)) + length(scene.center) + 2.0;
    real slack = (radius + 4.0 * ROUNDING * largest_term) * SAFETY;
    // A sample that splits its weight may reach this window through its peers, from anywhere in view.
    if (splits_weight(cell)) return all(lessThanEqual(distances_from_center(z), scene.view_reach + slack));
    real margin = slack * length(scene.to_column) + 1.0;
    real2 low = scene.low - margin, high = scene.high + margin;
    if (is_within(on_canvas(z, c), low, high)) return true;
    return MIRRORED && !FOLDED && is_within(on_canvas(conjugate(z), conjugate(c)), low, high);
}

// Where the orbits of a cell are after some steps. That of c + dc, for dc up to the cell's spread,
// is within `error` of z + dz_dc * dc. Keeping that linear part apart lets it cancel, as it does in
// the orbits themselves, so the bound stays tight for longer.
struct Disc {
    real2 z, dz_dc;
    real error;
};

struct Bound {
    Disc now, previous;
};

const Disc AT_ZERO = Disc(real2(0.0), real2(0.0), 0.0), NO_DISC = Disc(real2(0.0), real2(0.0), -1.0);

real radius_of(Disc disc, real spread) { return length(disc.dz_dc) * spread * SAFETY + disc.error; }

Bound first_bound(real2 c, real spread) {
    real3 first = start_bound(arguments(first_state(scene.start), in_source(c), NO_OFFSET, spread));
    return Bound(Disc(start_of(c).z, first.xy, first.z), AT_ZERO);
}

Bound advanced(Bound bound, real2 c, real spread) {
    State state = State(bound.now.z, bound.previous.z);
    Arguments given = arguments(state, in_source(c), State(bound.now.dz_dc, bound.previous.dz_dc), spread);
    given.error = bound.now.error;
    given.previous_error = bound.previous.error;
    real3 next = step_bound(given);
    return Bound(Disc(advance(state, c).z, next.xy, next.z), bound.now);
}

// Whether, for each c, the one's disc lies inside the other's.
bool is_inside(Disc inner, Disc outer, real spread) {
    real apart = distance(inner.z, outer.z) + distance(inner.dz_dc, outer.dz_dc) * spread;
    return (apart + inner.error) * SAFETY < outer.error;
}

bool is_inside(Bound inner, Bound outer, real spread) {
    return is_inside(inner.now, outer.now, spread) && (!HAS_PREVIOUS || is_inside(inner.previous, outer.previous, spread));
}

// With room for a later disc to fall inside it.
Disc widened(Disc disc, real spread) { return Disc(disc.z, disc.dz_dc, disc.error + 0.25 * radius_of(disc, spread)); }

uint verdict_on(uvec2 cell) {
    real2 c = middle_of(cell);
    real spread = scaled_to_source(side_of(cell) * 0.7072 + ROUNDING);
    if (HAS_SOURCE) spread += ROUNDING * length(in_source(c));
    if (scene.trapped_segment == DONE && is_all_in_bulbs(in_source(c), spread)) return CULLED;

    Bound bound = first_bound(c, spread);
    Bound earlier = Bound(NO_DISC, NO_DISC); // Falling inside it again proves a trap.
    real bailout = sqrt(scene.bailout_squared);
    uint segment = FIRST_SEGMENT;
    uint first_escape_segment = DONE; // The first on which any of the orbits may escape.
    bool plots = false;
    for (uint step = 1; step <= push.steps; step++) {
        bound = advanced(bound, c, spread);
        real size = length(bound.now.z), radius = radius_of(bound.now, spread);
        bool says_something = radius < bailout + size && size < 1e15;
        if (!says_something) return TWO_PASS;
        // Not from first_point on: once a trap is proved, these discs stand for all later steps too.
        if (!plots && step >= min(scene.first_point, 2)) {
            plots = may_plot(cell, bound.now.z, c, PROJECTED ? (radius + spread) : radius);
        }

        bool may_have_escaped = (size + radius) * SAFETY > bailout;
        if (first_escape_segment == DONE && may_have_escaped) first_escape_segment = segment;
        bool have_all_escaped = size > (bailout + radius) * SAFETY;
        if (have_all_escaped) {
            if (!plots) return CULLED;
            if (first_escape_segment != segment) return TWO_PASS;
            uint plot_segment = segments[segment].on_escape;
            if (plot_segment == DONE) return CULLED;
            bool is_plain = !splits_weight(cell) && !is_at_an_axis(c, spread);
            return (step <= push.latest_direct_escape && is_plain) ? plot_segment : TWO_PASS;
        }

        if (step == segments[segment].last_step) segment = segments[segment].on_end;
        if (is_inside(bound, earlier, spread) || segment == scene.trapped_segment) {
            bool is_wanted = scene.trapped_segment != DONE || first_escape_segment != DONE;
            return (plots && is_wanted) ? TWO_PASS : CULLED;
        }
        if (step >= 32 && passes_power_of_two(step - 1, step)) {
            earlier = bound = Bound(widened(bound.now, spread), widened(bound.previous, spread));
        }
    }
    return TWO_PASS;
}

// A workgroup counts its cells of each kind, and then reserves their places with one add.
shared uint direct_found, two_pass_found, first_direct_place, first_two_pass_place;

void main() {
    bool leads = gl_LocalInvocationID.x == 0;
    if (leads) direct_found = two_pass_found = 0;
    barrier();

    uint index = push.first + gl_GlobalInvocationID.x;
    uvec2 cell = cell_at(min(index, push.end - 1));
    uint verdict = (index < push.end) ? verdict_on(cell) : CULLED;
    uint rank = 0;
    if (verdict == TWO_PASS) rank = atomicAdd(two_pass_found, 1u);
    else if (verdict != CULLED) rank = atomicAdd(direct_found, 1u);
    barrier();

    if (leads) {
        first_direct_place = atomicAdd(push.status.direct_cells, direct_found);
        first_two_pass_place = atomicAdd(push.status.two_pass_cells, two_pass_found);
    }
    barrier();

    if (verdict == TWO_PASS) push.cells.at[push.capacity - 1 - (first_two_pass_place + rank)] = cell;
    else if (verdict != CULLED) push.cells.at[first_direct_place + rank] = uvec2(cell.x, cell.y | verdict);
}
