// Which layers want an orbit, by the angle of its c. It belongs to the recipe.
//
// A set of layers is a byte, and each has a plane of its own. A word holds two sets: that of c, and
// above it that of c's mirror image. trace/wedges.py makes the table.

const uint IMAGE_SHIFT = 8;

uint own_set(uint sets) { return HAS_SECTORS ? low_bits(sets, IMAGE_SHIFT) : sets; }

uint sets_of_the_image(uint sets) { return HAS_SECTORS ? ((own_set(sets) << IMAGE_SHIFT) | (sets >> IMAGE_SHIFT)) : sets; }

// `c` is taken from the centre of the source. On an edge, it belongs to the wedge that starts there.
uint layers_by_angle(real2 c) {
    if (!HAS_SECTORS) return 0;
    uint wedge = 0;
    [[unroll]] for (uint k = 0; k < WEDGE_EDGES; k++) {
        precise real2 products = wedge_edges[k] * real2(abs(c.y), c.x);
        wedge += uint((c.y < 0.0) ? (products.x > products.y) : (products.x >= products.y));
    }
    return (c.y < 0.0) ? sets_of_the_image(wedge_layers[wedge]) : wedge_layers[wedge];
}

// The planes that the points of a segment add to.
uint planes_of(Segment segment, uint layers_by_angle) {
    return HAS_SECTORS ? (((segment.planes << IMAGE_SHIFT) | segment.planes) & layers_by_angle) : segment.planes;
}
