// The queue of samples that the two-pass kernels leave to split_weight.comp.

struct Sample {
    real2 c;
    uint weight;
};

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Samples { Sample at[]; };

// An orbit that escapes later keeps its weight. This belongs to the recipe. At this value,
// split_weight.comp stays within old lavapipe's limit on loops.
const uint LATEST_SPLIT_ESCAPE = 2048;

// A test by blocks may notice an escape this many steps late: the most that a tuning can ask for.
const uint LONGEST_BLOCK = 64;
