// How fast neighbouring orbits part. It decides counts, so it is exact like the orbit itself.

// `dz_dc` is how far the orbit of c + spacing is from that of c. This takes it one step on from z.
real2 next_dz_dc(real2 dz_dc, real2 z, real spacing) {
    precise real2 next = derivative(z, dz_dc) + real2(spacing, 0.0);
    if (norm(next) > 1e8) next *= 1.0 / 256.0; // Far enough apart; more could overflow.
    return next;
}
