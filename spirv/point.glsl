// A `point` is a complex number in the scene's full precision, for the splitting sampler. Offsets
// and derivatives need fewer digits, and are `real2`. All of this belongs to the recipe.

#ifdef EXTENDED
#include "fixed_point.glsl"
#else

#define point real2

real2 rounded(point z) { return z; }
point point_of(real2 z) { return z; }

point sum(point a, point b) {
    precise point total = a + b;
    return total;
}

point difference(point a, point b) {
    precise point apart = a - b;
    return apart;
}

point product_by_parts(point a, point b) {
    precise point product = a * b;
    return product;
}

point with_parts_swapped(point z) { return z.yx; }
point mirror_image(point z) { return conjugate(z); }
bool is_below_axis(point z) { return z.y < 0.0; }
point above_axis(point z) { return real2(z.x, abs(z.y)); }
bool is_outside_bailout(point z) { return has_escaped(z); }

// No part of c may be 0, for the reason given in cells.glsl.
point off_the_axes(point c) {
    const real2 TINY = real2(1.0 / 1125899906842624.0); // 2^-50
    return mix(c, TINY, lessThan(abs(c), TINY));
}

struct FormulaNumbers {
    point start;
    point parameters[MAX_PARAMETERS];
};

Arguments for_value(point z, point previous, point c, FormulaNumbers numbers) {
    Arguments given = arguments(State(z, previous), c, NO_OFFSET, 0.0);
    given.parameters = numbers.parameters;
    return given;
}

point first_point(point c, FormulaNumbers numbers) {
    return start_value(for_value(numbers.start, real2(0.0), c, numbers));
}

point next_point(point z, point previous, point c, FormulaNumbers numbers) {
    return step_value(for_value(z, previous, c, numbers));
}

#endif

// The distance between neighbouring values of a point's parts, from 1 to 2.
#if defined(DOUBLE) || defined(EXTENDED)
const real POINT_SPACING = 1.0 / 4503599627370496.0; // 2^-52
#else
const real POINT_SPACING = 1.0 / 8388608.0; // 2^-23
#endif
