#version 450
// Moves the top bits of a page's low words into its high words, to make room for unchecked adds.
#include "frame.glsl"
#include "counters.glsl"

layout(push_constant) uniform Push {
    uint page, counters;
} push;

void main() {
    Page page = frame.pages[push.page];
    for (uint i = gl_GlobalInvocationID.x; i < push.counters; i += gl_NumWorkGroups.x * gl_WorkGroupSize.x) {
        uint low = page.low.at[i];
        if (low >> LOW_BITS == 0) continue;
        page.high.at[i] += low >> LOW_BITS;
        page.low.at[i] = low & (1u << LOW_BITS) - 1;
    }
}
