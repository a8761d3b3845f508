// Cells of the c-plane, and the samples in them. All of this belongs to the recipe.
//
// The square -2..2 is 2^32 units a side. A cell is its corner in those units, with one more bit
// set in x, at half its side, to give its depth. The low bits of y hold:
//   SPLITS_WEIGHT  its samples split their weight among their neighbours (split_weight.comp);
//   HALVED         it is only half as high as it is wide;
//   SEGMENT_MASK   for a direct cell, the segment along which its orbits are plotted.

const uint SEGMENT_MASK = HALVED - 1;
const uint CELL_FLAGS = SPLITS_WEIGHT | HALVED;
const real UNIT = 1.0 / 1073741824.0;
const uint ONE_HALF = 0x80000000u; // As a fraction of 32 bits.

uint depth_of(uvec2 cell) { return 31 - findLSB(cell.x); }
real side_of(uvec2 cell) { return real(1u << (32 - depth_of(cell))) * UNIT; }
uint halvings_of(uvec2 cell) { return WEIGHTED ? uint((cell.y & HALVED) != 0) : 0; }
bool splits_weight(uvec2 cell) { return LATTICE_POINTS > 1 && (cell.y & SPLITS_WEIGHT) != 0; }

uvec2 corner_of(uvec2 cell) {
    uint without_lowest_bit = cell.x & (cell.x - 1);
    return uvec2(without_lowest_bit, cell.y & ~(CELL_FLAGS | SEGMENT_MASK));
}

// Its area, in cells of the finest depth.
uint weight_of(uvec2 cell) {
    uint doublings = 2 * (scene.finest_depth - depth_of(cell)) - halvings_of(cell);
    return WEIGHTED ? (1u << doublings) : 1u;
}

// Where the cell's sequence starts: two 64-bit fractions, the high words in xy and the low in zw.
uvec4 jitter_of(uvec2 cell, uvec2 key) {
    uvec2 bits = uvec2(cell.x, cell.y & ~SEGMENT_MASK) ^ key;
    bits.x += scramble(bits.y);
    bits.y += scramble(bits.x);
    bits.x += scramble(bits.y);
    return uvec4(bits, scramble(~bits.x), scramble(~bits.y));
}

// From units counted from the square's corner to a point of the plane.
real2 in_plane(uvec2 units) {
    precise real2 c = real2(ivec2(units ^ ONE_HALF)) * UNIT;
    return c;
}

// The sample at frac(jitter + shift) in a cell. The last bit is set so that no part of c is 0:
// adding c then absorbs every denormal, which some devices flush and others keep.
real2 sample_in(uvec2 cell, uvec4 jitter, uvec4 shift) {
    uvec2 depth = depth_of(cell) + uvec2(0, halvings_of(cell));
#ifdef DOUBLE
    uvec2 carry;
    uvec2 low = uaddCarry(jitter.zw, shift.zw, carry);
    uvec2 high = jitter.xy + shift.xy + carry;
    uvec2 part_of_unit = (high << (32 - depth)) | (low >> depth) | 1u;
    precise real2 c = in_plane(corner_of(cell) | (high >> depth)) + real2(part_of_unit) * (UNIT / 4294967296.0lf);
    return c;
#else
    uvec2 fraction = jitter.xy + shift.xy;
    return in_plane(corner_of(cell) | (fraction >> depth) | 1u);
#endif
}

real2 middle_of(uvec2 cell) { return sample_in(cell, uvec4(0), uvec4(ONE_HALF, ONE_HALF, 0, 0)); }
