// How fast neighbouring orbits part. It decides counts, so it is exact like the orbit itself.

// How far an orbit whose c is `spacing` away has moved from this one, after one more step.
real2 drift_after(real2 drift, real2 z, real spacing) {
    if (FORMULA == BURNING_SHIP) drift *= sign(z);
    if (FORMULA == TRICORN) drift = conjugate(drift);
    precise real2 next = real(POWER) * times(raised(reflected(z), POWER - 1), drift) + real2(spacing, 0.0);
    if (norm(next) > 1e8) next *= 1.0 / 256.0;
    return next;
}

// Biased by 127.
int exponent_of(real x) { return floatBitsToInt(float(x)) >> 23; }

float power_of_two(int exponent) { return intBitsToFloat(127 + exponent << 23); }
