#version 450
// Traces rough cells, whose orbits may be of any length. A subgroup goes round three phases: idle
// lanes draw samples, lanes with an orbit to test skim it, and lanes with one to plot walk it. A
// phase ends when too few lanes want more of it, so a long orbit holds up no other. When the
// dispatch's turns are spent, unfinished orbits are parked, compacted, for the next to continue.
#include "frame.glsl"
#include "orbit.glsl"
#include "cells.glsl"
#include "plot.glsl"

struct Orbit {
    real2 c, z;
    real2 mark; // An earlier z. Meeting it again proves a cycle.
    uint step, leg, weight;
};
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Orbits { Orbit at[]; };

layout(push_constant) uniform Push {
    Pairs cells;
    Quads shifts;    // One for each pass.
    Orbits parked;   // A place for each lane, so that parking cannot overflow.
    Words waiting;   // How many orbits each workgroup has parked.
    uint last_cell;  // Cells are taken from here backwards.
    uint cell_count, passes;
    uint turns;
} push;

const uint LANES = gl_WorkGroupSize.x * VECTOR_WIDTH;
const uint RUN = 32; // A round's passes.

shared uint parked_here;

Orbit orbits[VECTOR_WIDTH];
bool exhausted;
uint turn = 0;

bool is_testing(Orbit orbit) { return orbit.leg < frame.first_plot_leg; }

void go_to(inout Orbit orbit, uint leg) {
    if (is_testing(orbit) && leg >= frame.first_plot_leg) {
        orbit.z = frame.start;
        orbit.step = 0;
    }
    orbit.leg = leg;
}

// The cell and the pass of a sample. Neighbouring lanes get neighbouring passes of one cell. The
// device works on CELLS_AT_ONCE cells together: with few, it stays in the cache, and with many, it
// does not queue for the same counters.
uvec2 sample_number(uint index) {
    uint run = index / RUN, runs_per_cell = push.passes / RUN;
    uint first = run / runs_per_cell / CELLS_AT_ONCE * CELLS_AT_ONCE;
    uint here = min(CELLS_AT_ONCE, push.cell_count - first), rest = run - first * runs_per_cell;
    if (!COHERENT) return uvec2(scramble(index) % push.cell_count, scramble(~index) % push.passes);
    return uvec2(first + rest % here, rest / here * RUN + index % RUN);
}

void draw(inout Orbit orbit) {
    uint index = atomicAdd(frame.status.at[DRAWN], 1u); // Compilers make one add for a subgroup.
    exhausted = index >= push.cell_count * push.passes;
    if (exhausted) return;
    uvec2 number = sample_number(index), cell = push.cells.at[push.last_cell - number.x];
    real2 c = sample_in(cell, jitter_of(cell, frame.key), push.shifts.at[number.y]);
    orbit = Orbit(c, frame.start, real2(1e30), 0, FIRST_LEG, weight_of(cell));
    if (in_bulbs(c)) go_to(orbit, frame.trapped_leg);
}

// Whether enough of the subgroup's lanes want another turn of the same kind.
bool has_quorum(bool wanted, uint percent) {
    uint lanes = subgroupBallotBitCount(subgroupBallot(wanted));
    return ++turn < push.turns && lanes * 100 > gl_SubgroupSize * percent;
}

void follow_route(inout Orbit orbit, Leg leg, bool has_cycled) {
    uint next = orbit.step == leg.last_step ? leg.on_end : orbit.leg;
    if (has_cycled) next = frame.trapped_leg;
    if (has_escaped(orbit.z)) next = leg.on_escape;
    go_to(orbit, next);
}

// Past the bailout an orbit can only grow if |c| < 2, so one test covers the steps before it.
bool may_leap(Orbit orbit, Leg leg, uint steps) {
    return orbit.step + steps <= leg.last_step && norm(orbit.c) < 3.99;
}

bool may_skim(Orbit orbit, Leg leg) { return leg.planes == 0 && may_leap(orbit, leg, STEPS_BETWEEN_TESTS); }

// Advances the orbits that have nothing to plot, in blocks of steps with no test inside.
void skim() {
    Leg legs[VECTOR_WIDTH];
    bool skims[VECTOR_WIDTH], going[VECTOR_WIDTH], has_cycled[VECTOR_WIDTH], any_going;
    [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) {
        legs[v] = frame.legs[orbits[v].leg];
        going[v] = skims[v] = may_skim(orbits[v], legs[v]);
        has_cycled[v] = false;
    }
    do {
        real2 ahead[VECTOR_WIDTH];
        [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) ahead[v] = orbits[v].z;
        [[unroll]] for (uint k = 0; k < STEPS_BETWEEN_TESTS; k++)
            [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) ahead[v] = advance(ahead[v], orbits[v].c);

        any_going = false;
        [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) {
            if (going[v]) {
                uint step = orbits[v].step + STEPS_BETWEEN_TESTS;
                has_cycled[v] = CYCLES && ahead[v] == orbits[v].mark && is_testing(orbits[v]);
                if (passed_power_of_two(orbits[v].step, step)) orbits[v].mark = ahead[v];
                orbits[v].z = ahead[v];
                orbits[v].step = step;
                going[v] = !has_cycled[v] && !has_escaped(ahead[v]) && may_skim(orbits[v], legs[v]);
                if (METERED) steps_taken += STEPS_BETWEEN_TESTS;
            }
            any_going = any_going || going[v];
        }
    } while (has_quorum(any_going, SKIM_QUORUM));
    [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++)
        if (skims[v]) follow_route(orbits[v], legs[v], has_cycled[v]);
}

bool goes_on(Orbit orbit, Leg leg) { return orbit.step < leg.last_step && !has_escaped(orbit.z); }

// Advances an orbit one step at a time: to plot it, or to reach the exact end of a leg. A zoom
// inside the bailout cannot see an orbit that has escaped, so there a stride needs only one test.
void walk(inout Orbit orbit) {
    Leg leg = frame.legs[orbit.leg];
    uint first_plotted = leg.planes != 0 ? frame.first_point : 0xffffffffu, weight = WEIGHTED ? orbit.weight : 1;
    bool walks = orbit.leg != DONE && !may_skim(orbit, leg), going = walks;
    do {
        if (ZOOM_STRIDE > 0 && going && may_leap(orbit, leg, ZOOM_STRIDE)) {
            [[unroll]] for (uint k = 1; k <= ZOOM_STRIDE; k++) {
                orbit.z = advance(orbit.z, orbit.c);
                if (is_near_view(orbit.z) && orbit.step + k >= first_plotted) plot(orbit.z, orbit.c, leg.planes, weight);
            }
            orbit.step += ZOOM_STRIDE;
            going = goes_on(orbit, leg);
            if (METERED) steps_taken += ZOOM_STRIDE;
        } else for (uint k = 0; going && k < STEPS_BETWEEN_VOTES; k++) {
            orbit.z = advance(orbit.z, orbit.c);
            if (++orbit.step >= first_plotted) plot(orbit.z, orbit.c, leg.planes, weight);
            going = goes_on(orbit, leg);
            if (METERED) steps_taken++;
        }
    } while (has_quorum(going, WALK_QUORUM));
    if (walks) follow_route(orbit, leg, false);
}

void trace() {
    while (turn < push.turns) {
        bool busy = false;
        [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) {
            if (orbits[v].leg == DONE && !exhausted) draw(orbits[v]);
            busy = busy || orbits[v].leg != DONE;
        }
        if (subgroupBallot(busy || !exhausted) == uvec4(0)) return;
        skim();
        [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) walk(orbits[v]);
    }
}

void main() {
    uint group = gl_WorkGroupID.x, me = gl_LocalInvocationID.x, waiting = push.waiting.at[group];
    [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) {
        uint lane = me * VECTOR_WIDTH + v;
        orbits[v] = Orbit(real2(0.0), real2(0.0), real2(0.0), 0, DONE, 0);
        if (lane < waiting) orbits[v] = push.parked.at[group * LANES + lane];
    }
    exhausted = frame.status.at[DRAWN] >= push.cell_count * push.passes;
    if (me == 0) parked_here = 0;
    memoryBarrierBuffer();
    barrier();

    trace();

    [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++)
        if (orbits[v].leg != DONE) push.parked.at[group * LANES + atomicAdd(parked_here, 1u)] = orbits[v];
    report_meters();
    barrier();
    if (me == 0 && parked_here != waiting) {
        push.waiting.at[group] = parked_here;
        atomicAdd(frame.status.at[PARKED], parked_here - waiting);
    }
}
