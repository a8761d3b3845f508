// What the two kernels for two-pass cells have in common: drawing a batch's samples, and
// taking their orbits along the schedule.
#include "cells.glsl"
#include "deferred.glsl"

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Orbits { Orbit at[]; };

layout(push_constant) uniform Push {
    Status status;
    Pairs cells;
    Quads shifts;       // One for each pass.
    Orbits suspended;   // See suspend.glsl.
    Words list_lengths;
    Samples deferred;
    uvec2 key;          // From the seed.
    uint deferred_capacity;
    uint last_cell;     // Cells are taken from here backwards,
    uint run_bits, gap; // in runs of 2^run_bits, with this many left out after each.
    uint cell_count, passes;
    uint first_segment; // Of the whole schedule, or of a part.
    int iterations;     // How long the dispatch may run. Each is a draw, or a few steps.
} push;

// The cell and the pass of a sample. Neighbouring lanes get neighbouring passes of one cell. The
// device works on CELLS_AT_ONCE cells together: with few, it stays in the cache, and with many, it
// does not queue for the same counters.
void locate_sample(uint index, out uint cell_number, out uint pass) {
    uint run = index / PASSES_TOGETHER;
    uint runs_per_cell = push.passes / PASSES_TOGETHER;
    uint first_cell = (run / runs_per_cell / CELLS_AT_ONCE) * CELLS_AT_ONCE;
    uint cells_here = min(CELLS_AT_ONCE, push.cell_count - first_cell);
    uint run_here = run - first_cell * runs_per_cell;
    cell_number = first_cell + run_here % cells_here;
    pass = (run_here / cells_here) * PASSES_TOGETHER + index % PASSES_TOGETHER;
}

bool is_beyond_batch(uint index) { return index >= push.cell_count * push.passes; }

// Starts the orbit of the batch's next sample. Tells whether there was one.
bool draw(inout Orbit orbit) {
    uint index = atomicAdd(push.status.drawn, 1u); // Compilers make one add for a subgroup.
    if (is_beyond_batch(index)) return false;
    uint cell_number, pass;
    locate_sample(index, cell_number, pass);
    uvec2 cell = push.cells.at[push.last_cell - cell_number - (cell_number >> push.run_bits) * push.gap];
    real2 c = sample_in(cell, jitter_of(cell, push.key), push.shifts.at[pass]);
    bool is_trapped = in_bulbs(c);
    uint segment = is_trapped ? scene.trapped_segment : push.first_segment;
    orbit = new_orbit(c, segment, weight_of(cell), splits_weight(cell) && !is_trapped);
    return true;
}

// The step up to which an orbit may go by blocks, with an escape test only after each.
uint end_of_blocks(Orbit orbit, Segment segment) { return may_take_blocks(orbit.c) ? segment.last_step : 0; }

// Call this when an orbit under test can take no more blocks. It takes single steps in place of
// the next block, and follows the schedule from there.
void conclude_blocks(inout Orbit orbit, Segment segment, bool has_cycled) {
    test_each_step(orbit, has_cycled ? 0 : min(orbit.step + STEPS_BETWEEN_TESTS, segment.last_step));
    orbit.segment = has_cycled ? scene.trapped_segment : next_segment(orbit, segment);
    bool is_too_long = orbit.step > LATEST_SPLIT_ESCAPE + LONGEST_BLOCK;
    if (either(is_too_long, orbit.segment == scene.trapped_segment)) orbit.splits_weight = flag(false);
    if (!is_testing(orbit)) meter_steps(push.status, orbit.step);
}

// Follows the schedule after some steps of plotting.
void conclude_plotting(inout Orbit orbit, Segment segment) {
    bool was_plotting = is_plotting(orbit);
    leave_plot_segment(orbit, segment);
    if (was_plotting && is_done(orbit)) meter_steps(push.status, orbit.step);
}

// If the queue is full, the orbit waits in its lane for a later dispatch.
void queue_for_splitting(inout Orbit orbit) {
    uint place = atomicAdd(push.status.deferred, 1u);
    if (place >= push.deferred_capacity) {
        atomicAdd(push.status.deferred, -1u);
        return;
    }
    push.deferred.at[place] = Sample(orbit.c, orbit.weight);
    orbit.segment = DONE;
}
