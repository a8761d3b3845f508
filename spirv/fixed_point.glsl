// Extended precision, for devices whose float64 is slow or missing. A number is a signed count of
// 2^-52 in two words, the low one first. Integers have no denormals, and no compiler reorders them.
// The host sees to it that no value of a formula reaches 2^11.

#define point uvec4 // The real part in xy, and the imaginary part in zw.

const uint FRACTION_BITS_IN_HIGH_WORD = 20;
const float HIGH_UNIT = 1.0 / 1048576.0, LOW_UNITS_IN_A_HIGH = 4294967296.0;

bool is_negative(const uvec2 a) { return int(a.y) < 0; }

// The operations of a formula's line. trace/splice.py calls them by these names.

uvec2 fixed_add(const uvec2 a, const uvec2 b) { return wide_sum(a, b); }
uvec2 fixed_subtract(const uvec2 a, const uvec2 b) { return wide_difference(a, b); }
uvec2 fixed_twice(const uvec2 a) { return wide_sum(a, a); }
uvec2 fixed_negate(const uvec2 a) { return wide_difference(uvec2(0), a); }
uvec2 fixed_abs(const uvec2 a) { return mix(a, fixed_negate(a), bvec2(is_negative(a))); }

uvec2 wide_product(uint a, uint b) {
    uvec2 product;
    umulExtended(a, b, product.y, product.x);
    return product;
}

// Rounded down, nearly: of the two low words, only the upper halves are multiplied with each other.
uvec2 fixed_multiply(const uvec2 a, const uvec2 b) {
    // Long multiplication, as if both were unsigned.
    uvec2 first = wide_sum(wide_product(a.y, b.x), uvec2((a.x >> 16) * (b.x >> 16), 0));
    uvec2 second = wide_sum(wide_product(a.x, b.y), uvec2(first.x, 0));
    uvec2 top = wide_sum(wide_sum(wide_product(a.y, b.y), uvec2(first.y, 0)), uvec2(second.y, 0));
    // A negative factor was read as 2^64 too large.
    top = wide_difference(top, b & uint(int(a.y) >> 31));
    top = wide_difference(top, a & uint(int(b.y) >> 31));
    uvec2 shifted = wide_shifted_left(top, 32 - FRACTION_BITS_IN_HIGH_WORD);
    return uvec2(shifted.x | (second.x >> FRACTION_BITS_IN_HIGH_WORD), shifted.y);
}

// The low word is read as signed, so that a small negative number keeps its digits.
float float_of(uvec2 a) {
    precise float units = float(int(a.y + (a.x >> 31))) + float(int(a.x)) * (1.0 / LOW_UNITS_IN_A_HIGH);
    precise float number = units * HIGH_UNIT;
    return number;
}

// Rounded towards 0.
uvec2 fixed_of(float number) {
    precise float units = abs(number) * (1.0 / HIGH_UNIT);
    precise float rest = (units - floor(units)) * LOW_UNITS_IN_A_HIGH;
    uvec2 size = uvec2(uint(rest), uint(units));
    return mix(size, fixed_negate(size), bvec2(number < 0.0));
}

// What point.glsl has for the other precisions.

real2 rounded(point z) { return real2(float_of(z.xy), float_of(z.zw)); }
point point_of(real2 z) { return point(fixed_of(z.x), fixed_of(z.y)); }
point sum(point a, point b) { return point(wide_sum(a.xy, b.xy), wide_sum(a.zw, b.zw)); }
point difference(point a, point b) { return point(wide_difference(a.xy, b.xy), wide_difference(a.zw, b.zw)); }
point product_by_parts(point a, point b) { return point(fixed_multiply(a.xy, b.xy), fixed_multiply(a.zw, b.zw)); }
point with_parts_swapped(point z) { return z.zwxy; }
point mirror_image(point z) { return point(z.xy, fixed_negate(z.zw)); }
bool is_below_axis(point z) { return is_negative(z.zw); }
point above_axis(point z) { return point(z.xy, fixed_abs(z.zw)); }
point off_the_axes(point c) { return c; }

// By the high words alone.
real2 roughly(point z) {
    precise real2 rough = real2(ivec2(z.yw)) * HIGH_UNIT;
    return rough;
}

bool is_outside_bailout(point z) { return has_escaped(roughly(z)); }

struct FormulaNumbers {
    point start;
    point parameters[MAX_PARAMETERS];
};

struct FixedArguments {
    point z, previous, c;
    point parameters[MAX_PARAMETERS];
};

// Stubs, like those of formula.glsl. A function that nothing calls would be left out of the module.
point fixed_start(const FixedArguments given) { return given.z; }
point fixed_step(const FixedArguments given) {
    return fixed_multiply(fixed_add(fixed_twice(given.z.xy), fixed_abs(given.z.zw)),
                          fixed_subtract(given.c.xy, fixed_negate(given.c.zw))).xyxy;
}

point first_point(point c, FormulaNumbers numbers) {
    return fixed_start(FixedArguments(numbers.start, point(0), c, numbers.parameters));
}

point next_point(point z, point previous, point c, FormulaNumbers numbers) {
    return fixed_step(FixedArguments(z, previous, c, numbers.parameters));
}
