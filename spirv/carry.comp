#version 450
// Moves the top bits of a page's low words into its high words, so that unchecked adds cannot wrap.
#include "histogram.glsl"

layout(push_constant) uniform Push {
    uint page, counters;
} push;

void main() {
    Words lows = lows_of(push.page), highs = highs_of(push.page);
    uint threads = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    for (uint counter = gl_GlobalInvocationID.x; counter < push.counters; counter += threads) {
        uint low = lows.at[counter];
        if ((low >> LOW_BITS) == 0) continue;
        highs.at[counter] += low >> LOW_BITS;
        lows.at[counter] = low_bits(low, LOW_BITS);
    }
}
