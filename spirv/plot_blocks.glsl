// Plotting a zoom by blocks of ZOOM_STRIDE steps. Only a few of a subgroup's points hit the view at
// each step, so the hits of a whole block are gathered in shared memory, and then plotted together.

struct Hit {
    real2 z;
    uint planes, weight;
};

const uint HIT_SLOTS = (ZOOM_STRIDE > 0) ? gl_WorkGroupSize.x : 1;

shared Hit hits[HIT_SLOTS];
// In a subgroup's first slot: all the hits that it has gathered. It is never set back, which saves a
// sync, so each lane carries the number of those that are already plotted.
shared uint hits_gathered[HIT_SLOTS];

void start_gathering_hits() {
    if (ZOOM_STRIDE > 0) hits_gathered[gl_LocalInvocationID.x] = 0;
}

// Tells whether this lane's hits fit, and from which slot on.
bool reserve_hit_slots(Subgroup subgroup, uint hits_plotted, uint count, out uint slot) {
    uint taken = (count > 0) ? (atomicAdd(hits_gathered[subgroup.first_slot], count) - hits_plotted) : 0;
    bool fits = taken + count <= subgroup.lanes;
    subgroup_sync();
    if (!fits) atomicAdd(hits_gathered[subgroup.first_slot], -count);
    slot = subgroup.first_slot + taken;
    return fits;
}

void plot_gathered_hits(Subgroup subgroup, inout uint hits_plotted) {
    subgroup_sync();
    uint count = hits_gathered[subgroup.first_slot] - hits_plotted;
    if (subgroup.rank < count) {
        Hit hit = hits[subgroup.first_slot + subgroup.rank];
        plot_with_mirror_image(hit.z, real2(0.0), Deposit(hit.planes, hit.weight));
    }
    hits_plotted += count;
    subgroup_sync();
}

// Takes a block of steps if the orbit may, and if its hits fit. Tells whether it did. A zoom inside
// the bailout cannot see an orbit that has escaped, so the steps need no escape test between them.
// The host turns this off for a formula whose orbits may return.
bool plot_block(Subgroup subgroup, inout uint hits_plotted, inout Orbit orbit, Segment segment, uint planes, bool stays) {
    // Only the first point of a block may be one that no layer wants.
    bool is_wanted_in_time = is_wanted(orbit.step + 2, segment);
    bool has_room = orbit.step + ZOOM_STRIDE <= end_of_blocks(orbit, segment);
    bool may_go = all(bvec3(stays, is_wanted_in_time, has_room));

    State ahead[ZOOM_STRIDE + 1];
    bool is_hit[ZOOM_STRIDE + 1];
    uint count = 0;
    ahead[0] = orbit.now;
    [[unroll]] for (uint k = 1; k <= ZOOM_STRIDE; k++) {
        ahead[k] = advance(ahead[k - 1], orbit.c);
        is_hit[k] = both(is_near_view(ahead[k].z), k > 1 || orbit.step + 1 >= scene.first_point);
        count += uint(is_hit[k]);
    }

    uint slot;
    bool has_hits_to_plot = all(bvec3(may_go, count > 0, !splits_weight(orbit)));
    bool goes = both(may_go, reserve_hit_slots(subgroup, hits_plotted, has_hits_to_plot ? count : 0, slot));
    if (both(goes, has_hits_to_plot)) {
        [[unroll]] for (uint k = 1; k <= ZOOM_STRIDE; k++) {
            if (is_hit[k]) hits[slot++] = Hit(ahead[k].z, planes, orbit.weight);
        }
    }
    if (goes) {
        orbit.now = ahead[ZOOM_STRIDE];
        orbit.step += ZOOM_STRIDE;
        if (both(splits_weight(orbit), count > 0)) orbit.segment = DEFERRED;
    }
    plot_gathered_hits(subgroup, hits_plotted);
    return goes;
}
