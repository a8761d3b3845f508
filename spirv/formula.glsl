// The formula: the start of an orbit, one step of it, and what is known about them.
// All but the bounds belongs to the recipe.

// Wherever a kernel says `c`, it means a place in the square -2..2. This is the number at that place.
// No part of it is 0, for the reason given in cells.glsl.
real2 in_source(real2 c) {
    if (!HAS_SOURCE) return c;
    const real2 TINY = real2(1.0 / 1125899906842624.0); // 2^-50
    precise real2 number = scene.source_center + c * scene.source_scale;
    return mix(number, TINY, lessThan(abs(number), TINY));
}

real scaled_to_source(real distance) {
    precise real scaled = HAS_SOURCE ? (distance * scene.source_scale) : distance;
    return scaled;
}

struct Arguments {
    real2 z, c, dz;
    real dc, error;
    real2 parameters[MAX_PARAMETERS];
};

// Stubs. The host writes the scene's formula over their bodies: see formula/routines.py.
real2 start_value(const Arguments given) { return given.z; }
real2 start_derivative(const Arguments given) { return given.z; }
real2 start_derivative_along_im(const Arguments given) { return given.z; }
real3 start_bound(const Arguments given) { return given.z.xyy; }
real2 step_value(const Arguments given) { return given.z; }
real2 step_derivative(const Arguments given) { return given.z; }
real2 step_derivative_along_im(const Arguments given) { return given.z; }
real3 step_bound(const Arguments given) { return given.z.xyy; }
real2 step_lean_value(const Arguments given) { return given.z; }

Arguments arguments(real2 z, real2 c, real2 dz, real dc, real error) {
    return Arguments(z, in_source(c), dz, dc, error, scene.parameters);
}

real2 start_of(real2 c) { return start_value(arguments(scene.start, c, real2(0.0), 0.0, 0.0)); }

real2 advance(real2 z, real2 c) { return step_value(arguments(z, c, real2(0.0), 0.0, 0.0)); }

// The same step in fewer operations, unless c is at an axis. formula/lean.py has the proof.
real2 advance_leanly(real2 z, real2 c) { return step_lean_value(arguments(z, c, real2(0.0), 0.0, 0.0)); }

// Whether any number within `spread` of c's is.
bool is_at_an_axis(real2 c, real spread) {
    real margin = power_of_two(-AXIS_MARGIN_BITS) + spread;
    return AXIS_MARGIN_BITS > 0 && any(lessThan(abs(in_source(c)), real2(margin)));
}

// Negative inside the main cardioid.
real cardioid(real2 number) {
    precise real x = number.x - 0.25;
    precise real y_squared = number.y * number.y;
    precise real q = x * x + y_squared;
    precise real level = q * (q + x) - 0.25 * y_squared;
    return level;
}

bool in_bulbs(real2 c) {
    real2 number = in_source(c);
    precise real2 from_bulb = real2(number.x + 1.0, number.y);
    return HAS_BULBS && (cardioid(number) < 0.0 || norm(from_bulb) < 0.0625);
}
