// What the kernels are told about a scene and a window. The host fills constants and blocks by
// name, from the layout in the compiled module, so this is the only statement of that layout.
#include "real.glsl"

// Tunings.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint VECTOR_WIDTH = 1;
layout(constant_id = 2) const uint SAMPLES_PER_THREAD = 1;
layout(constant_id = 3) const uint CACHE_SLOTS = 0;
layout(constant_id = 4) const uint STEPS_BETWEEN_TESTS = 8;
layout(constant_id = 5) const uint STEPS_BETWEEN_VOTES = 8;
layout(constant_id = 6) const uint SKIM_QUORUM = 50;
layout(constant_id = 7) const uint WALK_QUORUM = 50;
layout(constant_id = 8) const bool MERGE_ADDS = false;
layout(constant_id = 9) const uint COUNTER_BITS = 32;
layout(constant_id = 10) const uint CELLS_AT_ONCE = 1;
layout(constant_id = 11) const uint ZOOM_STRIDE = 0;

// The scene.
layout(constant_id = 40) const uint FORMULA = 0;
layout(constant_id = 41) const uint POWER = 2;
layout(constant_id = 42) const bool BULBS = true;      // The bulb test is valid.
layout(constant_id = 43) const bool MIRRORED = true;   // A sample stands for its conjugate too.
layout(constant_id = 44) const bool FOLDED = true;     // The two share a counter.
layout(constant_id = 45) const bool ALIGNED = true;    // The view is turned by right angles only.
layout(constant_id = 46) const bool PROJECTED = false; // The view mixes c into z.
layout(constant_id = 47) const bool WEIGHTED = false;  // Cells differ in size.
layout(constant_id = 48) const bool BANDED = true;     // A point belongs to one plane only.
layout(constant_id = 49) const bool PAGED = false;     // The window takes several buffers.
layout(constant_id = 51) const bool NARROW_VIEW = false; // Few points come near it.
layout(constant_id = 52) const bool OFF_AXIS = false;    // It shows a point or its mirror image, never both.
layout(constant_id = 53) const bool BELOW_AXIS = false;
layout(constant_id = 54) const bool ODD_SIDES = true;    // The picture has a middle row or column.
layout(constant_id = 55) const uint SHARERS = 1;         // The points of a lattice in share.comp.

// False if the host runs carry.comp often enough that no word can wrap.
layout(constant_id = 50) const bool CHECKS_WRAPS = true;

layout(constant_id = 56) const bool ON_CPU = false;

// Switches for the benchmark.
layout(constant_id = 60) const bool CYCLES = true;
layout(constant_id = 61) const bool COHERENT = true;
layout(constant_id = 62) const bool METERED = false;

const uint MANDELBROT = 0, BURNING_SHIP = 1, TRICORN = 2;

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Pairs { uvec2 at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Quads { uvec4 at[]; };

struct Sample {
    real2 c;
    uint weight;
};
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Samples { Sample at[]; };

// An orbit's work is a route of legs. It is first tested, leg by leg, to learn which layers want
// it, and then replayed from its start along the legs that plot. trace/route.py lays them out.
struct Leg {
    uint last_step;
    uint planes;    // 0: plots nothing. Else the band plus 1 if BANDED, or a bit for each layer.
    uint on_end;    // The leg that follows last_step.
    uint on_escape; // The leg that follows an escape.
};
const uint DONE = 0, FIRST_LEG = 1, MAX_LEGS = 328, MAX_PAGES = 256;
const uint LONGEST_SHARED = 2048; // The latest escape of an orbit that shares its weight.
                                  // At this, share.comp keeps within old lavapipe's loop limit.
const uint LONGEST_LEAP = 64;     // The most steps that a tuning may take between tests.

// A run of a window's rows, in one buffer. counters.glsl says what the words mean.
struct Page {
    Words fields, low, high;
};

layout(binding = 0, std140) uniform Frame {
    real4 shown_re, shown_im; // The point shown, in terms of (z.x, z.y, c.x, c.y).
    real2 center;
    real2 to_column, to_row;  // From an offset in the plane to one in pixels of the canvas.
    real2 bias;               // Half a pixel along an axis of odd length.
    real2 low, high;          // The window's edges, in pixels from the picture's centre.
    real2 start;
    real2 view_reach;         // No point further from the centre, in re or in im, is in view.
    real bailout_squared;
    ivec2 origin;             // `low` as integers.
    uvec2 key;                // From the seed.
    uint finest_depth;        // A cell of this depth has weight 1.
    uint first_point;
    uint first_plot_leg;
    uint trapped_leg;         // Where an orbit that never escapes goes.
    uint pitch, plane_size, page_row_bits;
    Words status;
    Leg legs[MAX_LEGS];
    Page pages[MAX_PAGES];
} frame;

// The words of frame.status. The 64-bit ones take two.
const uint SMOOTH_CELLS = 0, ROUGH_CELLS = 1, DRAWN = 2, PARKED = 3, STEPS = 4, POINTS = 6, TO_SHARE = 8;

// Unlike && and ||, these do not branch.
bool both(bool a, bool b) { return all(bvec2(a, b)); }
bool either(bool a, bool b) { return any(bvec2(a, b)); }

void add_wide(Words words, uint at, uint amount) {
    if (atomicAdd(words.at[at], amount) > ~amount) atomicAdd(words.at[at + 1], 1u);
}
