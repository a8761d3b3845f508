#version 450
// Runs a formula's routines on given numbers, so that the host can hold the driver to NumPy's results.
#include "scene.glsl"
#include "orbit.glsl"
#include "point.glsl"

struct Case { real2 z, previous, c, dz, d_previous; };

// Of the start, or of a step.
struct Outcome {
    point value;
    real2 derivative, derivative_along_im;
    real3 bound;
    real2 lean_value; // The start has none.
};

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Numbers { FormulaNumbers numbers; };
layout(buffer_reference, std430, buffer_reference_align = 8) readonly buffer Cases { Case at[]; };
layout(buffer_reference, std430, buffer_reference_align = 32) writeonly buffer Outcomes { Outcome at[]; };

layout(push_constant) uniform Push {
    Numbers formula;
    Cases cases;       // One for each thread,
    Outcomes outcomes; // and two.
    real dc, error, previous_error;
} push;

void main() {
    uint n = gl_GlobalInvocationID.x;
    Case given = push.cases.at[n];
    FormulaNumbers numbers = push.formula.numbers;
    point c = point_of(given.c);

    Arguments later = Arguments(
        given.z, given.previous, given.c, given.dz, given.d_previous, push.dc, push.error, push.previous_error,
        scene.parameters);
    Arguments first = later;
    first.z = scene.start;
    push.outcomes.at[2 * n] = Outcome(
        first_point(c, numbers), start_derivative(first), start_derivative_along_im(first), start_bound(first),
        real2(0.0));

    push.outcomes.at[2 * n + 1] = Outcome(
        next_point(point_of(given.z), point_of(given.previous), c, numbers), step_derivative(later),
        step_derivative_along_im(later), step_bound(later), step_lean_value(later));
}
