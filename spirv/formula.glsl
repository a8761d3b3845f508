// One step of an orbit, and what is known about it. All but `grown` belongs to the recipe.

real2 reflected(real2 z) {
    if (FORMULA == BURNING_SHIP) return abs(z);
    if (FORMULA == TRICORN) return conjugate(z);
    return z;
}

// One stage of raising z by squaring: the exponent so far gains one more bit.
real2 with_next_bit(real2 so_far, real2 z, bool bit) {
    return bit ? times(square(so_far), z) : square(so_far);
}

// The exponent is 1 to 8.
real2 raised(real2 z, uint exponent) {
    real2 result = z;
    if (exponent >= 8) result = square(result);
    if (exponent >= 4) result = with_next_bit(result, z, (exponent & 2) != 0);
    if (exponent >= 2) result = with_next_bit(result, z, (exponent & 1) != 0);
    return result;
}

real2 advance(real2 z, real2 c) {
    z = reflected(z);
    precise real2 next = raised(z, POWER) + c;
    // Doubling is exact, so this one fused operation changes nothing.
    if (POWER == 2) next.y = fma(real(2.0), z.x * z.y, c.y);
    return next;
}

// How a step carries a small offset `dz` from z along.
real2 derivative(real2 z, real2 dz) {
    if (FORMULA == BURNING_SHIP) dz *= sign(z);
    if (FORMULA == TRICORN) dz = conjugate(dz);
    precise real2 next = real(POWER) * times(raised(reflected(z), POWER - 1), dz);
    return next;
}

// A bound on the radius of a disc after a step with one c, rounding included.
real grown(real2 center, real radius) {
    real size = length(center);
    real far = size + radius;
    real lower_power = 1.0; // far^(POWER - 1)
    [[unroll]] for (uint k = 1; k < POWER; k++) lower_power *= far;
    real stretch = (POWER == 2) ? (size + far) : (real(POWER) * lower_power);
    return stretch * radius * 1.0001 + real(POWER) * ROUNDING * (lower_power * far + 2.0);
}

// Past the bailout such an orbit only grows, so one escape test covers a block of many steps.
bool never_returns(real2 c) { return norm(c) < 3.99; }

// Negative inside the main cardioid.
real cardioid(real2 c) {
    precise real x = c.x - 0.25;
    precise real y_squared = c.y * c.y;
    precise real q = x * x + y_squared;
    precise real level = q * (q + x) - 0.25 * y_squared;
    return level;
}

bool in_bulbs(real2 c) {
    precise real2 from_bulb = real2(c.x + 1.0, c.y);
    return HAS_BULBS && (cardioid(c) < 0.0 || norm(from_bulb) < 0.0625);
}
