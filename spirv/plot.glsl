// Adds the points of orbits to the counters. Adds to memory are what limits a GPU, so points that
// share a pixel are summed first: in a cache in shared memory, or among neighbouring lanes.
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#include "view.glsl"
#include "counters.glsl"

// A slot belongs to the first counter that asks for it, until the workgroup ends.
const uint VACANT = 0xffffffffu;
shared uint slot_owner[CACHE_SLOTS + 1], slot_count[CACHE_SLOTS + 1];

void open_cache() {
    for (uint slot = gl_LocalInvocationID.x; slot < CACHE_SLOTS; slot += gl_WorkGroupSize.x) {
        slot_owner[slot] = VACANT;
        slot_count[slot] = 0;
    }
    if (CACHE_SLOTS > 0) barrier();
}

void flush_cache() {
    if (CACHE_SLOTS > 0) barrier();
    for (uint slot = gl_LocalInvocationID.x; slot < CACHE_SLOTS; slot += gl_WorkGroupSize.x)
        if (slot_count[slot] != 0) add_to_counter(0, slot_owner[slot], slot_count[slot]);
}

// Of neighbouring active lanes with the same counter, the first gets their number, and the rest 0.
uint share_of_run(uint counter) {
    uint here = subgroupBallot(true).x, below = here & gl_SubgroupLtMask.x;
    uint neighbours = subgroupShuffle(counter, findMSB(below) & 31);
    bool leads = either(below == 0, neighbours != counter);
    uint later_leads = subgroupBallot(leads).x & gl_SubgroupGtMask.x;
    return leads ? bitCount(here & gl_SubgroupGeMask.x & (later_leads - 1 & ~later_leads)) : 0;
}

// The cache and the merging count in ones and ignore pages, so the host turns them off otherwise.
void add_to_pixel(uvec2 pixel, uint plane, uint weight) {
    uint counter = counter_of(pixel, plane);
    if (MERGE_ADDS && gl_SubgroupSize <= 32) {
        weight = share_of_run(counter);
        if (weight == 0) return;
    }
    if (CACHE_SLOTS > 0) {
        uint slot = counter * 0x9e3779b9u >> 32 - findMSB(CACHE_SLOTS | 2);
        uint owner = slot_owner[slot];
        if (owner == VACANT) owner = atomicCompSwap(slot_owner[slot], VACANT, counter);
        if (owner == VACANT || owner == counter) {
            atomicAdd(slot_count[slot], weight);
            return;
        }
    }
    add_to_counter(page_of(pixel), counter, weight);
}

uint steps_taken = 0, points_plotted = 0; // Only if METERED.

void report_meters() {
    if (!METERED) return;
    add_wide(frame.status, STEPS, steps_taken);
    add_wide(frame.status, POINTS, points_plotted);
}

void plot_at(real2 place, uint planes, uint weight) {
    if (!in_window(place)) return;
    if (METERED) points_plotted++;
    uvec2 pixel = uvec2(ivec2(floor(place)) - frame.origin);
    if (BANDED) add_to_pixel(pixel, planes - 1, weight);
    else for (; planes != 0; planes &= planes - 1) add_to_pixel(pixel, findLSB(planes), weight);
}

void plot_near(real2 z, real2 c, uint planes, uint weight) {
    if (OFF_AXIS) z.y = BELOW_AXIS ? -abs(z.y) : abs(z.y);
    plot_at(on_canvas(z, c), planes, weight);
    if (MIRRORED && !FOLDED && !OFF_AXIS) plot_at(on_canvas(conjugate(z), conjugate(c)), planes, weight);
}

void plot(real2 z, real2 c, uint planes, uint weight) {
    if (!NARROW_VIEW || is_near_view(z)) plot_near(z, c, planes, weight);
}
