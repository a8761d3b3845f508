// In a zoom, only a few of a subgroup's points hit the view at each step. So the hits of a whole
// stride are gathered in shared memory, and the lanes then plot them together.

struct Hit {
    real2 z;
    uint planes, weight;
};

shared Hit hits[ZOOM_STRIDE > 0 ? gl_WorkGroupSize.x : 1];
shared uint hits_so_far[ZOOM_STRIDE > 0 ? gl_WorkGroupSize.x : 1]; // At each subgroup's first seat.
uint hits_plotted = 0;

void count_no_hits() {
    if (ZOOM_STRIDE > 0) hits_so_far[gl_LocalInvocationID.x] = 0;
}

// Whether a lane's hits fit, and from which place on. There is a place for each lane.
bool make_room_for_hits(uint count, out uint place) {
    place = count > 0 ? atomicAdd(hits_so_far[first_seat], count) - hits_plotted : 0;
    bool fits = place + count <= lanes;
    meet();
    if (!fits) atomicAdd(hits_so_far[first_seat], -count);
    place += first_seat;
    return fits;
}

void plot_hits() {
    meet();
    uint count = hits_so_far[first_seat] - hits_plotted;
    if (seat < count) {
        Hit hit = hits[first_seat + seat];
        plot_near(hit.z, real2(0.0), hit.planes, hit.weight);
    }
    hits_plotted += count;
    meet();
}
