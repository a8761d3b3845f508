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

// All that an orbit's later points depend on, beside c. It also holds offsets in those two numbers.
struct State {
    real2 z, previous;
};

// The constant lets the compiler drop `previous` from a formula that does not read it.
State state_of(real2 z, real2 previous) { return State(z, HAS_PREVIOUS ? previous : real2(0.0)); }

State first_state(real2 z) { return state_of(z, real2(0.0)); }

State followed_by(State state, real2 next) { return state_of(next, state.z); }

bool is_same(State a, State b) { return both(a.z == b.z, !HAS_PREVIOUS || a.previous == b.previous); }

struct Arguments {
    real2 z, previous, c;
    real2 dz, d_previous;
    real dc, error, previous_error;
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

Arguments arguments(State state, real2 number, State offset, real dc) {
    return Arguments(state.z, state.previous, number, offset.z, offset.previous, dc, 0.0, 0.0, scene.parameters);
}

const State NO_OFFSET = State(real2(0.0), real2(0.0));

Arguments arguments(State state, real2 c) { return arguments(state, in_source(c), NO_OFFSET, 0.0); }

State start_of(real2 c) { return first_state(start_value(arguments(first_state(scene.start), c))); }

State advance(State state, real2 c) { return followed_by(state, step_value(arguments(state, c))); }

// The same step in fewer operations, unless c is at an axis. formula/lean.py has the proof.
State advance_leanly(State state, real2 c) { return followed_by(state, step_lean_value(arguments(state, c))); }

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
