// How fast neighbouring orbits part. It decides counts, so it is exact like the orbit itself.

// `dz_dc` is how far the orbit of c + spacing is from that of c.
real2 first_dz_dc(real2 c, real spacing) {
    return start_derivative(arguments(scene.start, c, real2(0.0), scaled_to_source(spacing), 0.0));
}

// Takes it one step on from z.
real2 next_dz_dc(real2 dz_dc, real2 z, real2 c, real spacing) {
    precise real2 next = step_derivative(arguments(z, c, dz_dc, scaled_to_source(spacing), 0.0));
    if (norm(next) > 1e8) next *= 1.0 / 256.0; // Far enough apart; more could overflow.
    return next;
}
