// How fast neighbouring orbits part. It decides counts, so it is exact like the orbit itself.

// `dz_dc` is how far the orbit of c + spacing is from that of c.
State first_dz_dc(real2 c, real spacing) {
    Arguments given = arguments(first_state(scene.start), in_source(c), NO_OFFSET, scaled_to_source(spacing));
    return first_state(start_derivative(given));
}

// Takes it one step on from this state.
State next_dz_dc(State dz_dc, State state, real2 c, real spacing) {
    precise real2 next = step_derivative(arguments(state, in_source(c), dz_dc, scaled_to_source(spacing)));
    precise real2 previous = dz_dc.z;
    if (norm(next) > 1e8) { // Far enough apart; more could overflow.
        next *= 1.0 / 256.0;
        previous *= 1.0 / 256.0;
    }
    return state_of(next, previous);
}
