// The one floating-point type. Each kernel is compiled twice: with DOUBLE and without.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require

#ifdef DOUBLE
#define real double
#define real2 dvec2
#define real4 dvec4
const real ROUNDING = 1e-14lf; // Well above the relative error of one step of an orbit.
const int FINEST_STEP = -52;   // Any c can move exactly by 2 to this power.
#else
#define real float
#define real2 vec2
#define real4 vec4
const real ROUNDING = 1e-6;
const int FINEST_STEP = -23;
#endif

real norm(real2 z) {
    precise real squared = z.x * z.x + z.y * z.y;
    return squared;
}

// Unfused, so that every device rounds these alike.
real2 square(real2 z) {
    precise real2 product = real2(z.x * z.x - z.y * z.y, (z.x + z.x) * z.y);
    return product;
}

real2 times(real2 a, real2 b) {
    precise real2 product = real2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
    return product;
}
