// The counters of a window. Each has a total of low + high * 2^28, in two words.
//
// With COUNTER_BITS = 32 that total is the count. A poster's counters would not fit the cache, so
// there points go to fields of 4 or 8 bits, packed in words, and the total counts how often a field
// has wrapped. A wrap also spills 1 into the next field of the word, which reading takes off again.

const uint LOW_BITS = 28;
const uint FIELDS = 32 / COUNTER_BITS, FIELD_BITS = COUNTER_BITS % 32, FIELD_MASK = (1u << FIELD_BITS) - 1;

// Rows are interleaved in strips, so that a line of memory holds a near-square block of pixels.
// A zoom's points are too far apart to gain by that.
const uint STRIP_BITS = NARROW_VIEW ? 0 : COUNTER_BITS == 4 ? 3 : 2;

uint page_of(uvec2 pixel) { return PAGED ? pixel.y >> frame.page_row_bits : 0; }

uint counter_of(uvec2 pixel, uint plane) {
    uint row = PAGED ? pixel.y & (1u << frame.page_row_bits) - 1 : pixel.y;
    uint in_strip = row & (1u << STRIP_BITS) - 1;
    return plane * frame.plane_size + (row - in_strip) * frame.pitch + (pixel.x << STRIP_BITS | in_strip);
}

void add_to_total(uint page, uint counter, uint amount) {
    // An add is up to a quarter faster when nothing waits for the old value.
    uint before = atomicAdd(frame.pages[page].low.at[counter], amount);
    if (CHECKS_WRAPS && before > ~amount) atomicAdd(frame.pages[page].high.at[counter], 1u << 32 - LOW_BITS);
}

void add_to_counter(uint page, uint counter, uint amount) {
    if (FIELDS == 1) {
        add_to_total(page, counter, amount);
        return;
    }
    uint shift = counter % FIELDS * FIELD_BITS;
    uint before = atomicAdd(frame.pages[page].fields.at[counter / FIELDS], amount << shift) >> shift;
    uint wraps = amount + (before & FIELD_MASK) >> FIELD_BITS;
    while (wraps != 0) {
        add_to_total(page, counter, wraps);
        before >>= FIELD_BITS;
        wraps = ++counter % FIELDS == 0 ? 0 : wraps + (before & FIELD_MASK) >> FIELD_BITS;
    }
}

// 64-bit arithmetic, with the low word in x.
uvec2 plus(uvec2 a, uvec2 b) {
    uint carry, low = uaddCarry(a.x, b.x, carry);
    return uvec2(low, a.y + b.y + carry);
}

uvec2 shifted(uvec2 a, uint bits) { return uvec2(a.x << bits, a.y << bits | a.x >> 32 - bits); }

uvec2 read_total(uint page, uint counter) {
    uvec2 high = shifted(uvec2(frame.pages[page].high.at[counter], 0), LOW_BITS);
    return plus(high, uvec2(frame.pages[page].low.at[counter], 0));
}

uvec2 read_counter(uint page, uint counter) {
    uvec2 total = read_total(page, counter);
    if (FIELDS == 1) return total;
    uint field = frame.pages[page].fields.at[counter / FIELDS] >> counter % FIELDS * FIELD_BITS & FIELD_MASK;
    uvec2 spilled = counter % FIELDS == 0 ? uvec2(0) : read_total(page, counter - 1);
    return plus(plus(shifted(total, FIELD_BITS), uvec2(field + 1, 0)), ~spilled);
}
