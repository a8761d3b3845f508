#version 450
// Traces rough cells, whose orbits may be of any length. Each lane has an orbit just drawn, some
// under test and one being plotted. An orbit that is ready moves on to any lane of the subgroup with
// room for it, so testing and plotting both keep their lanes full, and a long orbit holds up no
// other. When the dispatch's turns are spent, unfinished orbits are parked, compacted, for the next.
#include "frame.glsl"
#include "orbit.glsl"
#include "cells.glsl"
#include "plot.glsl"
#include "subgroup.glsl"
#include "hits.glsl"
#include "progress.glsl"

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Orbits { Orbit at[]; };

layout(push_constant) uniform Push {
    Pairs cells;
    Quads shifts;     // One for each pass.
    Orbits parked;    // A list for each workgroup and each of a lane's hands, with a place for each lane.
    Words waiting;    // The length of each list.
    Samples to_share;
    uint room_to_share;
    uint last_cell;   // Cells are taken from here backwards.
    uint cell_count, passes;
    uint first_leg;   // Of the whole route, or of a part.
    int turns;
} push;

const uint RUN = 32; // A round's passes.
const uint HANDS = VECTOR_WIDTH + 2;

shared uint parked_here[HANDS];

Orbit drawn;
bool exhausted;

// The cell and the pass of a sample. Neighbouring lanes get neighbouring passes of one cell. The
// device works on CELLS_AT_ONCE cells together: with few, it stays in the cache, and with many, it
// does not queue for the same counters.
uvec2 sample_number(uint index) {
    uint run = index / RUN, runs_per_cell = push.passes / RUN;
    uint first = run / runs_per_cell / CELLS_AT_ONCE * CELLS_AT_ONCE;
    uint here = min(CELLS_AT_ONCE, push.cell_count - first), rest = run - first * runs_per_cell;
    if (!COHERENT) return uvec2(scramble(index) % push.cell_count, scramble(~index) % push.passes);
    return uvec2(first + rest % here, rest / here * RUN + index % RUN);
}

void draw() {
    uint index = atomicAdd(frame.status.at[DRAWN], 1u); // Compilers make one add for a subgroup.
    exhausted = index >= push.cell_count * push.passes;
    if (exhausted) return;
    uvec2 number = sample_number(index), cell = push.cells.at[push.last_cell - number.x];
    real2 c = sample_in(cell, jitter_of(cell, frame.key), push.shifts.at[number.y]);
    if (in_bulbs(c)) drawn = begun(c, frame.trapped_leg, weight_of(cell));
    else drawn = begun(c, push.first_leg, weight_of(cell) + (is_sharing(cell) ? SHY : 0));
}

// Moves ready orbits to empty hands, where they start afresh. Gives the number of those left empty.
uint relay(inout Orbit from, bool is_ready, inout Orbit to) {
    Pairing pairing = pair_up(is_ready, to.leg == DONE);
    uint giver = pairing.giver;
    Orbit given = begun(subgroupShuffle(from.c, giver), subgroupShuffle(from.leg, giver), subgroupShuffle(from.weight, giver));
    if (pairing.takes) to = given;
    if (pairing.gives) from.leg = DONE;
    return pairing.left_wanting;
}

// A subgroup draws for all its lanes at once, which costs no more than drawing for one.
void refill(inout Orbit orbit) {
    if (relay(drawn, drawn.leg != DONE, orbit) == 0) return;
    if (!exhausted) draw();
    relay(drawn, drawn.leg != DONE, orbit);
}

// If the queue is full, the orbit waits in its lane.
void leave_to_share() {
    uint place = atomicAdd(frame.status.at[TO_SHARE], 1u);
    if (place >= push.room_to_share) {
        atomicAdd(frame.status.at[TO_SHARE], -1u);
        return;
    }
    push.to_share.at[place] = Sample(plotted.c, plotted.weight - SHY);
    plotted = begun(plotted.c, DONE, 0);
}

void trace() {
    for (turns_left = push.turns; turns_left > 0;) {
        uint idle, busy = 0;
        [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) idle = relay(tested[v], is_tested(tested[v]), plotted);
        if (idle > 0) {
            bool has_work = false;
            [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) {
                refill(tested[v]);
                has_work = either(has_work, tested[v].leg != DONE);
            }
            busy = lanes_with(either(has_work, !exhausted));
        }
        if (busy > 0) skim(busy * SKIM_QUORUM / 100);
        else if (idle < lanes) walk((lanes - idle) * WALK_QUORUM / 100);
        else return;
        if (SHARERS > 1 && plotted.step == SEEN) leave_to_share();
    }
}

uint list_of(uint hand) { return gl_WorkGroupID.x * HANDS + hand; }

Orbit unparked(uint hand) {
    uint me = gl_LocalInvocationID.x;
    if (me < push.waiting.at[list_of(hand)]) return push.parked.at[list_of(hand) * gl_WorkGroupSize.x + me];
    return begun(real2(0.0), DONE, 0);
}

void park(uint hand, Orbit orbit) {
    if (!WEIGHTED) orbit.weight = 1;
    if (orbit.leg != DONE) push.parked.at[list_of(hand) * gl_WorkGroupSize.x + atomicAdd(parked_here[hand], 1u)] = orbit;
}

void note_parked() {
    uint change = 0;
    [[unroll]] for (uint hand = 0; hand < HANDS; hand++) {
        change += parked_here[hand] - push.waiting.at[list_of(hand)];
        push.waiting.at[list_of(hand)] = parked_here[hand];
    }
    if (change != 0) atomicAdd(frame.status.at[PARKED], change);
}

void main() {
    bool leads = gl_LocalInvocationID.x == 0;
    drawn = unparked(0);
    plotted = unparked(1);
    [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) tested[v] = unparked(2 + v);
    exhausted = frame.status.at[DRAWN] >= push.cell_count * push.passes;
    if (leads) [[unroll]] for (uint hand = 0; hand < HANDS; hand++) parked_here[hand] = 0;
    count_no_hits();
    memoryBarrierBuffer();
    take_seats();

    trace();

    // Members that a hand has no use for are parked as constants, which frees their registers.
    plotted.mark = real2(0.0);
    park(0, begun(drawn.c, drawn.leg, drawn.weight));
    park(1, plotted);
    [[unroll]] for (uint v = 0; v < VECTOR_WIDTH; v++) park(2 + v, tested[v]);
    report_meters();
    barrier();
    if (leads) note_parked();
}
