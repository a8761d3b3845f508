#version 450
// Traces direct cells. classify.comp has proved which layers want their orbits, so each is plotted as
// it is computed. Neighbouring lanes take consecutive passes of one cell, and so stay in step.
#include "scene.glsl"
#include "orbit.glsl"
#include "cells.glsl"
#include "plot.glsl"

layout(push_constant) uniform Push {
    Status status;
    Pairs cells;
    Quads shifts;   // One for each pass.
    uvec2 key;      // From the seed.
    uint first_cell, end_cell;
    uint run_stride; // Cells are taken in runs of CELLS_IN_A_RUN, which start this many cells apart.
    uint passes;
    uint lane_bits; // 2^lane_bits lanes work on one cell.
} push;

layout(constant_id = 142) const uint CELLS_IN_A_RUN = 32; // A fact, which the host reads.

// A workgroup's points fall on few counters, so it sums them in shared memory first. A slot belongs
// to the first counter that asks for it. The cache ignores pages and wraps, so the host turns it off
// where that would matter.
const uint VACANT = ~0u;
shared uint slot_owner[CACHE_SLOTS + 1], slot_count[CACHE_SLOTS + 1];

void open_cache() {
    for (uint slot = gl_LocalInvocationID.x; slot < CACHE_SLOTS; slot += gl_WorkGroupSize.x) {
        slot_owner[slot] = VACANT;
        slot_count[slot] = 0;
    }
    if (CACHE_SLOTS > 0) barrier();
}

bool add_to_cache(uint counter, uint amount) {
    uint slot_bits = findMSB(max(CACHE_SLOTS, 2));
    uint slot = (counter * 0x9e3779b9u) >> (32 - slot_bits);
    uint owner = slot_owner[slot];
    if (owner == VACANT) owner = atomicCompSwap(slot_owner[slot], VACANT, counter);
    bool is_mine = either(owner == VACANT, owner == counter);
    if (is_mine) atomicAdd(slot_count[slot], amount);
    return is_mine;
}

void flush_cache() {
    if (CACHE_SLOTS > 0) barrier();
    for (uint slot = gl_LocalInvocationID.x; slot < CACHE_SLOTS; slot += gl_WorkGroupSize.x) {
        if (slot_count[slot] != 0) add_to_counter(0, slot_owner[slot], slot_count[slot]);
    }
}

void add_to_pixel(uvec2 pixel, uint plane, Deposit deposit) {
    uint counter = counter_of(pixel, plane);
    if (CACHE_SLOTS > 0 && add_to_cache(counter, deposit.weight)) return;
    add_to_counter(page_of(pixel), counter, deposit.weight);
}

// VECTOR_WIDTH orbits of one cell, side by side.
void trace_together(uvec2 cell, uvec4 jitter, Segment segment, uint first_pass) {
    real2 c[VECTOR_WIDTH];
    State now[VECTOR_WIDTH];
    uint layers[VECTOR_WIDTH];
    bool is_alive[VECTOR_WIDTH];
    [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) {
        uint pass = first_pass + (v << push.lane_bits);
        is_alive[v] = pass < push.passes;
        c[v] = sample_in(cell, jitter, push.shifts.at[min(pass, push.passes - 1)]);
        now[v] = start_of(c[v]);
        layers[v] = layers_by_angle(c[v]);
    }

    for (uint step = 1;; step++) {
        bool is_any_alive = false;
        [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) {
            now[v] = advance_leanly(now[v], c[v]); // No direct cell is at an axis.
            if (both(is_alive[v], is_wanted(step, segment))) {
                plot_point(now[v].z, c[v], Deposit(planes_of(segment, layers[v]), weight_of(cell)));
            }
            if (both(is_alive[v], has_escaped(now[v].z))) {
                is_alive[v] = false;
                meter_steps(push.status, step);
            }
            is_any_alive = either(is_any_alive, is_alive[v]);
        }
        if (!is_any_alive) return;
        if (step == segment.last_step) {
            if (segment.on_end == DONE) return;
            segment = segments[segment.on_end];
        }
    }
}

// Workgroups along y take the cells, and those along x divide each cell's passes.
void main() {
    open_cache();
    uint thread = gl_WorkGroupID.y * gl_WorkGroupSize.x + gl_LocalInvocationID.x;
    uint rank = thread >> push.lane_bits;
    uint cell_number = push.first_cell + (rank / CELLS_IN_A_RUN) * push.run_stride + rank % CELLS_IN_A_RUN;
    if (cell_number < push.end_cell) {
        uvec2 cell = push.cells.at[cell_number];
        uvec4 jitter = jitter_of(cell, push.key);
        Segment first_segment = segments[cell.y & SEGMENT_MASK];
        uint passes_at_once = VECTOR_WIDTH << push.lane_bits;
        uint first_pass = gl_WorkGroupID.x * SAMPLES_PER_THREAD * passes_at_once;
        uint end_pass = min(first_pass + SAMPLES_PER_THREAD * passes_at_once, push.passes);
        for (uint pass = first_pass + low_bits(thread, push.lane_bits); pass < end_pass; pass += passes_at_once) {
            trace_together(cell, jitter, first_segment, pass);
        }
    }
    flush_cache();
}
