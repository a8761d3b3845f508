// An orbit part of the way along its route, and the two ways to advance it: a skim to test it, and
// a walk to plot it. Each goes on, turn by turn, while more than a quorum of the lanes want it to.

struct Orbit {
    real2 c, z;
    real2 mark; // An earlier z. Meeting it again proves a cycle.
    uint step, leg, weight;
};

// A shy orbit plots nothing: once it is seen in the view, it is left to share.comp.
const uint SHY = 0x80000000u;  // Added to its weight.
const uint SEEN = 0x40000000u; // In place of its step.

Orbit tested[VECTOR_WIDTH], plotted;
int turns_left;

Orbit begun(real2 c, uint leg, uint weight) { return Orbit(c, frame.start, real2(1e30), 0, leg, WEIGHTED ? weight : 1); }

bool is_testing(Orbit orbit) { return orbit.leg - FIRST_LEG < frame.first_plot_leg - FIRST_LEG; }
bool is_tested(Orbit orbit) { return orbit.leg >= frame.first_plot_leg; }
bool is_shy(Orbit orbit) { return SHARERS > 1 && orbit.weight >= SHY; }
bool goes_on(Orbit orbit, uint last_step) { return both(orbit.step < last_step, !has_escaped(orbit.z)); }

// Past the bailout an orbit can only grow if |c| < 2, so one test covers a leap of many steps.
uint end_of_leaps(Orbit orbit, Leg leg) { return norm(orbit.c) < 3.99 ? leg.last_step : 0; }

uint next_leg(Orbit orbit, Leg leg) {
    return has_escaped(orbit.z) ? leg.on_escape : orbit.step == leg.last_step ? leg.on_end : orbit.leg;
}

bool has_quorum(bool wanted, uint quorum) { return both(--turns_left > 0, lanes_with(wanted) > quorum); }

// Follows the route from where an orbit's leaps stopped, which may take some single steps.
void conclude_leaps(inout Orbit orbit, Leg leg, bool has_cycled) {
    uint end = has_cycled ? 0 : min(orbit.step + STEPS_BETWEEN_TESTS, leg.last_step);
    for (; either(goes_on(orbit, end), orbit.step == 0); orbit.step++) { // The start is not tested.
        orbit.z = advance(orbit.z, orbit.c);
        if (METERED) steps_taken++;
    }
    orbit.leg = has_cycled ? frame.trapped_leg : next_leg(orbit, leg);
    if (is_shy(orbit) && either(orbit.step > LONGEST_SHARED + LONGEST_LEAP, orbit.leg == frame.trapped_leg)) orbit.weight -= SHY;
}

void skim(uint quorum) {
    Leg legs[VECTOR_WIDTH];
    uint ends[VECTOR_WIDTH]; // Of an orbit's leaps; 0 once it has escaped or cycled.
    bool has_cycled[VECTOR_WIDTH], any_going;
    [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) {
        legs[v] = frame.legs[tested[v].leg];
        ends[v] = is_testing(tested[v]) ? end_of_leaps(tested[v], legs[v]) : 0;
        has_cycled[v] = false;
    }
    do {
        real2 ahead[VECTOR_WIDTH];
        [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) ahead[v] = tested[v].z;
        [[unroll]] for (uint k = 0; k < STEPS_BETWEEN_TESTS; k++)
            [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) ahead[v] = advance(ahead[v], tested[v].c);

        any_going = false;
        [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) {
            uint step = tested[v].step + STEPS_BETWEEN_TESTS;
            if (step <= ends[v]) {
                has_cycled[v] = CYCLES && ahead[v] == tested[v].mark;
                if (passed_power_of_two(tested[v].step, step)) tested[v].mark = ahead[v];
                tested[v].z = ahead[v];
                tested[v].step = step;
                if (either(has_cycled[v], has_escaped(ahead[v]))) ends[v] = 0;
                if (METERED) steps_taken += STEPS_BETWEEN_TESTS;
            }
            any_going = either(any_going, step + STEPS_BETWEEN_TESTS <= ends[v]);
        }
    } while (has_quorum(any_going, quorum));

    [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++)
        if (both(is_testing(tested[v]), tested[v].step + STEPS_BETWEEN_TESTS > ends[v]))
            conclude_leaps(tested[v], legs[v], has_cycled[v]);
}

// Several steps at once, if the lane may take them and their hits find room. A zoom inside the
// bailout cannot see an orbit that has escaped, so they need only one test.
bool stride(Leg leg, bool may_stride) {
    real2 z[ZOOM_STRIDE + 1];
    bool is_hit[ZOOM_STRIDE + 1];
    uint count = 0, place;
    z[0] = plotted.z;
    [[unroll]] for (uint k = 1; k <= ZOOM_STRIDE; k++) {
        z[k] = advance(z[k - 1], plotted.c);
        is_hit[k] = both(is_near_view(z[k]), k > 1 || plotted.step + 1 >= frame.first_point);
        count += uint(is_hit[k]);
    }
    bool plots = all(bvec3(may_stride, count > 0, !is_shy(plotted)));
    bool strides = both(may_stride, make_room_for_hits(plots ? count : 0, place));
    if (both(strides, plots))
        [[unroll]] for (uint k = 1; k <= ZOOM_STRIDE; k++)
            if (is_hit[k]) hits[place++] = Hit(z[k], leg.planes, plotted.weight);
    if (strides) {
        plotted.z = z[ZOOM_STRIDE];
        plotted.step = both(is_shy(plotted), count > 0) ? SEEN : plotted.step + ZOOM_STRIDE;
        if (METERED) steps_taken += ZOOM_STRIDE;
    }
    plot_hits();
    return strides;
}

void walk(uint quorum) {
    Leg leg = frame.legs[plotted.leg];
    uint first_plotted = leg.planes != 0 ? frame.first_point : SEEN, end = end_of_leaps(plotted, leg);
    bool going = plotted.step < leg.last_step;
    do {
        bool may_stride = all(bvec3(going, plotted.step + 2 >= first_plotted, plotted.step + ZOOM_STRIDE <= end));
        if (ZOOM_STRIDE > 0 && stride(leg, may_stride)) going = goes_on(plotted, leg.last_step);
        else for (uint k = 0; both(going, k < STEPS_BETWEEN_VOTES); k++) {
            plotted.z = advance(plotted.z, plotted.c);
            if (++plotted.step >= first_plotted) {
                if (!is_shy(plotted)) plot(plotted.z, plotted.c, leg.planes, WEIGHTED ? plotted.weight : 1);
                else if (is_near_view(plotted.z)) plotted.step = SEEN;
            }
            going = goes_on(plotted, leg.last_step);
            if (METERED) steps_taken++;
        }
    } while (has_quorum(going, quorum));
    if (plotted.step != SEEN) plotted.leg = next_leg(plotted, leg);
}
