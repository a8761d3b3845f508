// An orbit part of the way along its schedule, and the escape test.
#include "formula.glsl"

struct Orbit {
    real2 c;
    State now;
    State cycle_point;  // An earlier state. Meeting it again proves a cycle.
    uint step;          // The number of z.
    uint segment;       // Where it is in the schedule: DONE, testing, plotting or DEFERRED.
    uint weight;
    flag splits_weight; // Then it plots nothing itself: once it comes into view, it is DEFERRED.
    uint cycle_step;    // While a trapped orbit is plotted: the number of cycle_point,
    uint laps;          // and how many laps of its cycle each point stands for.
};

const State NO_POINT = State(real2(1e30), real2(0.0));

// The constants let the compiler drop the members that a scene has no use for.
Orbit new_orbit(real2 c, uint segment, uint weight, bool splits_weight) {
    return Orbit(c, start_of(c), NO_POINT, 0, segment, WEIGHTED ? weight : 1, flag(splits_weight), 0, 1);
}

bool splits_weight(Orbit orbit) { return LATTICE_POINTS > 1 && bool(orbit.splits_weight); }

Orbit no_orbit() { return new_orbit(real2(0.0), DONE, 0, false); }

Orbit restarted(Orbit orbit) { return new_orbit(orbit.c, orbit.segment, orbit.weight, splits_weight(orbit)); }

bool is_done(Orbit orbit) { return orbit.segment == DONE; }
bool is_past_testing(Orbit orbit) { return orbit.segment >= scene.first_plot_segment; }
bool is_testing(Orbit orbit) { return both(!is_done(orbit), !is_past_testing(orbit)); }
bool is_deferred(Orbit orbit) { return LATTICE_POINTS > 1 && orbit.segment == DEFERRED; }
bool is_plotting(Orbit orbit) { return both(is_past_testing(orbit), !is_deferred(orbit)); }

// Also true of an orbit that has overflowed.
bool has_escaped(real2 z) { return !(norm(z) <= scene.bailout_squared); }

bool goes_on(Orbit orbit, uint last_step) { return both(orbit.step < last_step, !has_escaped(orbit.now.z)); }

// Its own segment, unless it has escaped or come to the end of that.
uint next_segment(Orbit orbit, Segment segment) {
    if (has_escaped(orbit.now.z)) return segment.on_escape;
    return (orbit.step == segment.last_step) ? segment.on_end : orbit.segment;
}

void take_step(inout Orbit orbit) {
    orbit.now = advance(orbit.now, orbit.c);
    orbit.step++;
}

// The escape test, step by step. The start itself is not tested.
void test_each_step(inout Orbit orbit, uint last_step) {
    while (either(goes_on(orbit, last_step), orbit.step == 0)) take_step(orbit);
}

// A block has an escape test only at its end. An orbit that might come back by then is held where it
// escapes. The first step of a block is always taken.
State unless_held(State next, State state, bool is_first) {
    if (MAY_RETURN && !is_first) next.z = mix(next.z, state.z, bvec2(has_escaped(state.z)));
    return next;
}

State lean_step_in_block(State state, real2 c, bool is_first) {
    return unless_held(advance_leanly(state, c), state, is_first);
}

// For any c. The kernels write out their lean blocks, and take this for the few orbits at an axis.
State after_block(State state, real2 c, uint steps) {
    [[dont_unroll]] for (uint k = 0; k < steps; k++) state = unless_held(advance(state, c), state, k == 0);
    return state;
}

// A classic orbit with a large c can come back too, but it escapes so soon that it needs no blocks.
bool may_take_blocks(real2 c) { return !CLASSIC || norm(in_source(c)) < 3.99; }

// When a count of steps passes a power of two, the cycle point moves on, so that a cycle of any
// length is found in the end (Brent's method).
bool passes_power_of_two(uint before, uint after) { return (before ^ after) > before; }

// Moves the orbit to `ahead`, which is a block of steps further on. Tells whether that closes a cycle.
bool take_block(inout Orbit orbit, State ahead, uint steps) {
    bool has_cycled = FINDS_CYCLES && is_same(ahead, orbit.cycle_point);
    if (passes_power_of_two(orbit.step, orbit.step + steps)) orbit.cycle_point = ahead;
    orbit.now = ahead;
    orbit.step += steps;
    return has_cycled;
}
