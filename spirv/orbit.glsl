// One step of an orbit, and the tests on it. All of this belongs to the recipe.

real2 reflected(real2 z) {
    if (FORMULA == BURNING_SHIP) return abs(z);
    if (FORMULA == TRICORN) return real2(z.x, -z.y);
    return z;
}

// By squaring, from the exponent's top bit down. The exponent is 1 to 8.
real2 raised(real2 z, uint exponent) {
    real2 result = z;
    if (exponent >= 8) result = square(result);
    if (exponent >= 4) result = (exponent & 2) != 0 ? times(square(result), z) : square(result);
    if (exponent >= 2) result = (exponent & 1) != 0 ? times(square(result), z) : square(result);
    return result;
}

real2 advance(real2 z, real2 c) {
    z = reflected(z);
    precise real2 next = raised(z, POWER) + c;
    if (POWER == 2) next.y = fma(real(2.0), z.x * z.y, c.y); // Doubling is exact, so fusing changes nothing.
    return next;
}

// Also true of an orbit that has overflowed.
bool has_escaped(real2 z) { return !(norm(z) <= frame.bailout_squared); }

// Negative inside the main cardioid.
real cardioid(real2 c) {
    precise real x = c.x - 0.25, y2 = c.y * c.y, q = x * x + y2, level = q * (q + x) - 0.25 * y2;
    return level;
}

bool in_bulbs(real2 c) {
    precise real2 from_bulb = real2(c.x + 1.0, c.y);
    return BULBS && (cardioid(c) < 0.0 || norm(from_bulb) < 0.0625);
}

// True when a count of steps has just passed a power of two: the time to move the mark that an
// orbit is compared with, so that a cycle of any length is found (Brent's method).
bool passed_power_of_two(uint before, uint after) { return (before ^ after) > before; }
