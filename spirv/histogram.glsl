// The counters of a window. Each has a total of low + high * 2^LOW_BITS, in two words.
//
// With COUNTER_BITS = 32 that total is the count. A poster's counters would not fit the cache, so
// there points go to fields of 4 or 8 bits, packed in words, and the total counts how often a field
// has wrapped. A wrap also spills 1 into the next field of the word, which reading takes off again.
#include "common.glsl"

layout(constant_id = 60) const uint COUNTER_BITS = 32;
layout(constant_id = 61) const bool PAGED = false; // The window takes several buffers.
// Rows are interleaved in strips of 2^STRIP_BITS, so that a line of memory holds a near-square block.
layout(constant_id = 62) const uint STRIP_BITS = 0;
// False if the host runs carry.comp often enough that no low word can wrap.
layout(constant_id = 63) const bool CHECKS_WRAPS = true;
layout(constant_id = 130) const uint LOW_BITS = 28; // A fact, which the host reads.

const uint FIELDS = 32 / COUNTER_BITS; // In a word.
const uint FIELD_BITS = COUNTER_BITS % 32;

// A run of a window's rows, in one buffer. SwiftShader crashes on a copy of such a struct.
struct Page {
    Words fields, low, high;
};

layout(set = 1, binding = 0, std140) uniform Histogram {
    uint pitch;         // Counters in a row,
    uint plane_size;    // and in one plane of a page.
    uint page_row_bits; // If PAGED, a page has 2^page_row_bits rows.
    Page pages[256];
} histogram;

// Copies that are never changed, for the reason given in scene.glsl.
uint pitch = histogram.pitch, plane_size = histogram.plane_size;
uvec2 first_lows = uvec2(histogram.pages[0].low), first_highs = uvec2(histogram.pages[0].high);

// They choose between plain addresses, since SwiftShader crashes on a choice between pointers too.
Words lows_of(uint page) { return Words(PAGED ? uvec2(histogram.pages[page].low) : first_lows); }
Words highs_of(uint page) { return Words(PAGED ? uvec2(histogram.pages[page].high) : first_highs); }

uint page_of(uvec2 pixel) { return PAGED ? (pixel.y >> histogram.page_row_bits) : 0; }

// A counter's index in its page.
uint counter_in_strips(uvec2 pixel, uint plane, uint strip_bits) {
    uint row = PAGED ? low_bits(pixel.y, histogram.page_row_bits) : pixel.y;
    uint row_in_strip = low_bits(row, strip_bits);
    uint strip_start = plane * plane_size + (row - row_in_strip) * pitch;
    return strip_start + ((pixel.x << strip_bits) | row_in_strip);
}

uint counter_of(uvec2 pixel, uint plane) { return counter_in_strips(pixel, plane, STRIP_BITS); }

uint field_shift(uint counter) { return (counter % FIELDS) * FIELD_BITS; }

void add_to_total(uint page, uint counter, uint amount) {
    // An add is up to a quarter faster when nothing waits for the old value.
    uint before = atomicAdd(lows_of(page).at[counter], amount);
    if (CHECKS_WRAPS && before > ~amount) atomicAdd(highs_of(page).at[counter], 1u << (32 - LOW_BITS));
}

void add_to_counter(uint page, uint counter, uint amount) {
    if (FIELDS == 1) {
        add_to_total(page, counter, amount);
        return;
    }
    uint shift = field_shift(counter);
    uint word = atomicAdd(histogram.pages[page].fields.at[counter / FIELDS], amount << shift);
    uint fields_before = word >> shift; // This counter's, and those above it.
    uint wraps = (amount + low_bits(fields_before, FIELD_BITS)) >> FIELD_BITS;
    // What spills into the next field may wrap that one too.
    while (wraps != 0) {
        add_to_total(page, counter, wraps);
        counter++;
        fields_before >>= FIELD_BITS;
        bool has_left_the_word = counter % FIELDS == 0;
        wraps = has_left_the_word ? 0 : ((wraps + low_bits(fields_before, FIELD_BITS)) >> FIELD_BITS);
    }
}

uvec2 total_of(uint low, uint high) {
    return wide_sum(wide_shifted_left(uvec2(high, 0), LOW_BITS), uvec2(low, 0));
}

uvec2 read_total(uint page, uint counter) {
    return total_of(lows_of(page).at[counter], highs_of(page).at[counter]);
}

uvec2 read_count(uvec2 pixel, uint plane) {
    uint page = page_of(pixel), counter = counter_of(pixel, plane);
    uvec2 total = read_total(page, counter);
    if (FIELDS == 1) return total;
    uint word = histogram.pages[page].fields.at[counter / FIELDS];
    uint field = low_bits(word >> field_shift(counter), FIELD_BITS);
    uvec2 spilled_in = (counter % FIELDS == 0) ? uvec2(0) : read_total(page, counter - 1);
    return wide_difference(wide_sum(wide_shifted_left(total, FIELD_BITS), uvec2(field, 0)), spilled_in);
}
