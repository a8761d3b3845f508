// Cells of the c-plane, and the samples in them. All of this belongs to the recipe.
//
// The square -2..2 is 2^32 units a side. A cell is its corner in those units, with one more bit
// set in x, at half its side, to give its depth. The low bits of y hold a flag for a cell whose
// samples share their weight, one for a cell that is only half as high as it is wide, and the leg
// that the survey gives it.

const uint SHARING = 1024, HALVED = 512, LEG_MASK = 511;
const real UNIT = 1.0 / 1073741824.0;

uint depth_of(uvec2 cell) { return 31 - findLSB(cell.x); }
uvec2 corner_of(uvec2 cell) { return uvec2(cell.x & cell.x - 1, cell.y & ~(SHARING | HALVED | LEG_MASK)); }
uint halvings_of(uvec2 cell) { return WEIGHTED ? uint((cell.y & HALVED) != 0) : 0; }
bool is_sharing(uvec2 cell) { return SHARERS > 1 && (cell.y & SHARING) != 0; }

uint weight_of(uvec2 cell) {
    return WEIGHTED ? 1u << 2 * (frame.finest_depth - depth_of(cell)) - halvings_of(cell) : 1u;
}

uint scramble(uint x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}

// Where the cell's sequence starts: two 64-bit fractions, the high words in xy and the low in zw.
uvec4 jitter_of(uvec2 cell, uvec2 key) {
    uvec2 bits = uvec2(cell.x, cell.y & ~LEG_MASK) ^ key;
    bits.x += scramble(bits.y);
    bits.y += scramble(bits.x);
    bits.x += scramble(bits.y);
    return uvec4(bits, scramble(~bits.x), scramble(~bits.y));
}

// The sample at frac(jitter + shift) in a cell. The last bit is set so that no part of c is 0:
// adding c then absorbs every denormal, which some devices flush and others keep.
real2 sample_in(uvec2 cell, uvec4 jitter, uvec4 shift) {
    uvec2 depth = depth_of(cell) + uvec2(0, halvings_of(cell));
#ifdef DOUBLE
    uvec2 carry, low = uaddCarry(jitter.zw, shift.zw, carry), high = jitter.xy + shift.xy + carry;
    ivec2 units = ivec2((corner_of(cell) | high >> depth) ^ 0x80000000u);
    uvec2 fraction = high << 32 - depth | low >> depth | 1u;
    precise real2 c = real2(units) * UNIT + real2(fraction) * (UNIT / 4294967296.0lf);
#else
    ivec2 units = ivec2((corner_of(cell) | jitter.xy + shift.xy >> depth | 1u) ^ 0x80000000u);
    precise real2 c = real2(units) * UNIT;
#endif
    return c;
}

real2 middle_of(uvec2 cell) { return sample_in(cell, uvec4(0), uvec4(0x80000000u, 0x80000000u, 0, 0)); }
