// Orbits left unfinished by a dispatch, for the next to go on with.
//
// A thread holds ORBIT_SLOTS orbits. `push.suspended` has a list for each workgroup and slot, with
// room for an orbit from each thread. The lists are compacted, so that the last orbits of a batch
// keep few subgroups busy. The kernel declares EXTRA_SLOTS, and the host reads it.

const uint ORBIT_SLOTS = ORBITS_UNDER_TEST + EXTRA_SLOTS;

shared uint new_lengths[ORBIT_SLOTS];

uint list_of(uint slot) { return gl_WorkGroupID.x * ORBIT_SLOTS + slot; }

// Members that the scene has no use for become constants, which frees their registers.
Orbit trimmed(Orbit orbit) {
    if (!HAS_PREVIOUS) orbit.now.previous = orbit.cycle_point.previous = real2(0.0);
    if (!WEIGHTED) orbit.weight = 1;
    if (LATTICE_POINTS == 1) orbit.splits_weight = flag(false);
    if (!PLOTS_TRAPPED) {
        orbit.cycle_step = 0;
        orbit.laps = 1;
    }
    return orbit;
}

Orbit resumed(uint slot) {
    uint place = gl_LocalInvocationID.x;
    if (place >= push.list_lengths.at[list_of(slot)]) return no_orbit();
    return trimmed(push.suspended.at[list_of(slot) * gl_WorkGroupSize.x + place]);
}

// Every thread calls this once it has resumed its orbits.
void empty_the_lists() {
    if (gl_LocalInvocationID.x == 0) {
        [[unroll]] for (uint slot = 0; slot < ORBIT_SLOTS; slot++) new_lengths[slot] = 0;
    }
    memoryBarrierBuffer();
    barrier();
}

void suspend(uint slot, Orbit orbit) {
    if (is_done(orbit)) return;
    uint place = atomicAdd(new_lengths[slot], 1u);
    push.suspended.at[list_of(slot) * gl_WorkGroupSize.x + place] = trimmed(orbit);
}

// Every thread calls this once it has suspended its orbits.
void close_the_lists() {
    barrier();
    if (gl_LocalInvocationID.x != 0) return;
    uint change = 0;
    [[unroll]] for (uint slot = 0; slot < ORBIT_SLOTS; slot++) {
        change += new_lengths[slot] - push.list_lengths.at[list_of(slot)];
        push.list_lengths.at[list_of(slot)] = new_lengths[slot];
    }
    if (change != 0) atomicAdd(push.status.suspended, change);
}
