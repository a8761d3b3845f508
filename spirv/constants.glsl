// The specialization constants of the kernels that follow orbits. The host sets them by name, and
// the driver then compiles away every branch that a scene or a tuning does not take.

// The tuning. docs/tuning.md says what each means. None changes a count.
layout(constant_id = 1) const uint VECTOR_WIDTH = 1;
layout(constant_id = 2) const uint SAMPLES_PER_THREAD = 1;
layout(constant_id = 3) const uint CACHE_SLOTS = 0;
layout(constant_id = 4) const uint STEPS_BETWEEN_TESTS = 8;
layout(constant_id = 5) const uint STEPS_BETWEEN_VOTES = 8;
layout(constant_id = 6) const uint SKIM_QUORUM = 50;
layout(constant_id = 7) const uint WALK_QUORUM = 50;
layout(constant_id = 8) const uint MERGE_ADDS = 0;
layout(constant_id = 9) const uint CELLS_AT_ONCE = 1;
layout(constant_id = 10) const uint ZOOM_STRIDE = 0;
layout(constant_id = 11) const bool ON_CPU = false;
layout(constant_id = 12) const uint ORBITS_UNDER_TEST = 1;

// The formula, and the shortcuts that hold for it.
layout(constant_id = 20) const bool CLASSIC = false;     // A step reflects z, raises it and adds c.
layout(constant_id = 21) const bool HAS_SOURCE = false;  // c is not drawn from the square -2..2.
layout(constant_id = 22) const bool HAS_BULBS = false;   // The cardioid and the period-2 bulb.
layout(constant_id = 23) const bool MIRRORED = false;    // A sample stands for its conjugate too.
layout(constant_id = 24) const bool MAY_RETURN = true;   // An orbit that has escaped can come back.
layout(constant_id = 25) const bool FINDS_CYCLES = true;
layout(constant_id = 26) const int AXIS_MARGIN_BITS = 0; // For the lean step; 0 if it holds for every c.
layout(constant_id = 27) const bool HAS_PREVIOUS = false; // A step reads the z of one step before.

// The view.
layout(constant_id = 30) const bool FOLDED = false;      // A point and its mirror image have one counter.
layout(constant_id = 31) const bool ALIGNED = false;     // It is turned by right angles only.
layout(constant_id = 32) const bool PROJECTED = true;    // It mixes c into z.
layout(constant_id = 33) const bool NARROW_VIEW = false; // Few points come near it.
layout(constant_id = 34) const bool OFF_AXIS = false;    // It never shows a point and its mirror image too.
layout(constant_id = 35) const bool BELOW_AXIS = false;
layout(constant_id = 36) const bool ODD_SIDES = true;    // The picture has a middle row or column.

// The samples and the layers.
layout(constant_id = 40) const bool WEIGHTED = false;    // Cells differ in size.
layout(constant_id = 41) const uint LATTICE_POINTS = 1;  // Of split_weight.comp; 1 splits no weight.
layout(constant_id = 42) const bool BANDED = true;       // A point belongs to one plane only.
layout(constant_id = 43) const bool PLOTS_TRAPPED = false;
layout(constant_id = 44) const uint PASSES_TOGETHER = 32; // Of one cell, for neighbouring lanes.
layout(constant_id = 45) const bool METERED = false;      // Steps are counted, for the benchmark.
layout(constant_id = 46) const bool HAS_SECTORS = false;  // Some layers choose by the angle of c,
layout(constant_id = 47) const uint WEDGE_EDGES = 0;      // at this many edges in the upper half-plane.

// Facts that the host needs too. They are specialization constants only so that it can read them
// from a compiled module. It never sets them.
layout(constant_id = 110) const uint DONE = 0;          // The segment of an orbit that has ended,
layout(constant_id = 111) const uint FIRST_SEGMENT = 1; // and of one that begins.
layout(constant_id = 120) const uint HALVED = 512;      // The flags of a cell: see cells.glsl.
layout(constant_id = 121) const uint SPLITS_WEIGHT = 1024;
