// The one floating-point type. A kernel that follows orbits is compiled with DOUBLE and without.
// `precise` forbids fusing a multiplication with an addition, so that every device rounds alike.

#ifdef DOUBLE
#define real double
#define real2 dvec2
#define real3 dvec3
#define real4 dvec4
const real ROUNDING = 1e-14lf;   // Well above the relative error of one step of an orbit.
const int FINEST_EXPONENT = -52; // Any c can move exactly by 2 to this power.
#else
#define real float
#define real2 vec2
#define real3 vec3
#define real4 vec4
const real ROUNDING = 1e-6;
const int FINEST_EXPONENT = -23;
#endif

// A real2 is a complex number.

real norm(real2 z) {
    precise real squared = z.x * z.x + z.y * z.y;
    return squared;
}

real2 conjugate(real2 z) { return real2(z.x, -z.y); }

// Biased by 127, which drops out of a difference.
int exponent_of(real x) { return floatBitsToInt(float(x)) >> 23; }

float power_of_two(int exponent) { return intBitsToFloat((127 + exponent) << 23); }
