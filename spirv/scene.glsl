// What a kernel that follows orbits is told about a scene and a window. The host fills blocks by
// their members' names, from the layout in the compiled module.
#include "common.glsl"
#include "real.glsl"
#include "constants.glsl"

// An orbit follows a schedule of segments. It is first tested, segment by segment, to learn which
// layers want it, and then replayed from its start along the segments that plot.
// trace/schedule.py lays them out.
struct Segment {
    uint last_step;
    uint planes;    // 0 plots nothing. Else the band plus 1 if BANDED, or a bit for each layer.
    uint on_end;    // The segment that follows last_step.
    uint on_escape; // The segment that follows an escape.
};
const uint MAX_PARAMETERS = 8;
const uint MAX_WEDGE_EDGES = 16;
const uint MAX_SEGMENTS = 328;
const uint DEFERRED = MAX_SEGMENTS; // An empty segment, for an orbit that waits for split_weight.comp.

struct SceneValues {
    real4 shown_re, shown_im; // The point shown, in terms of (z.x, z.y, c.x, c.y).
    real2 center;
    real2 to_column, to_row;  // From an offset in the plane to one in pixels of the canvas.
    real2 bias;               // Half a pixel along an axis of odd length.
    real2 low, high;          // The window's edges, in pixels from the picture's centre.
    real2 start;              // If it is a plain number.
    real2 parameters[MAX_PARAMETERS];
    real2 source_center;
    real2 view_reach;         // No point further from the centre, in re or in im, is in view.
    real bailout_squared;
    real source_scale;        // Its span over 4.
    ivec2 origin;             // `low` as integers.
    uint finest_depth;        // A cell of this depth has weight 1.
    uint first_point;         // No layer wants the points of earlier steps.
    uint first_plot_segment;  // Those before it test.
    uint trapped_segment;     // Where an orbit that never escapes goes.
};

layout(set = 0, binding = 0, std140) uniform Scene {
    SceneValues scene_values;
    Segment segments[MAX_SEGMENTS + 1];
    real2 wedge_edges[MAX_WEDGE_EDGES]; // See wedges.glsl.
    uint wedge_layers[MAX_WEDGE_EDGES + 1];
};

// A copy that is never changed. Inside a branch, lavapipe would fetch a uniform for each lane apart.
SceneValues scene = scene_values;

// The counts that the host reads after each submission.
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Status {
    uvec2 steps; // Only if METERED.
    uint direct_cells, two_pass_cells;
    uint drawn;     // Samples of the batch so far.
    uint suspended; // Orbits that the last dispatch left unfinished.
    uint deferred;  // Samples in the queue for split_weight.comp.
};

void meter_steps(Status status, uint steps) {
    if (METERED) wide_atomic_add(Words(uvec2(status)), 0, steps); // SwiftShader has no direct cast.
}
