// Questions to the lanes of a subgroup, and pairing them up. Every lane must make each call.
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require

shared uint seats_taken, seats[gl_WorkGroupSize.x];
uint lanes, first_seat, seat; // This subgroup's share of the seats, and which of them is this lane's.

uint lanes_with(bool condition) { return subgroupBallotBitCount(subgroupBallot(condition)); }

// Lets the lanes see what they wrote to shared memory. A CPU's lanes are always in step, and recent
// lavapipe mistakes a subgroup's barrier for the workgroup's.
void meet() {
    if (ON_CPU) subgroupMemoryBarrierShared();
    else subgroupBarrier();
}

// Vulkan does not say how a workgroup is cut into subgroups, so each claims its own seats.
void take_seats() {
    if (gl_LocalInvocationID.x == 0) seats_taken = 0;
    barrier();
    lanes = lanes_with(true);
    seat = subgroupBallotExclusiveBitCount(subgroupBallot(true));
    first_seat = subgroupBroadcastFirst(subgroupElect() ? atomicAdd(seats_taken, lanes) : 0);
}

struct Pairing {
    bool gives, takes;
    uint giver;        // The lane to take from.
    uint left_wanting; // How many lanes found no giver.
};

// The first lane that offers gives to the first that wants, and so on.
Pairing pair_up(bool offers, bool wants) {
    uvec4 givers = subgroupBallot(offers), takers = subgroupBallot(wants);
    uint wanting = subgroupBallotBitCount(takers), pairs = min(subgroupBallotBitCount(givers), wanting);
    uint as_giver = subgroupBallotExclusiveBitCount(givers), as_taker = subgroupBallotExclusiveBitCount(takers);
    bool gives = both(offers, as_giver < pairs), takes = both(wants, as_taker < pairs);
    meet();
    if (gives) seats[first_seat + as_giver] = gl_SubgroupInvocationID;
    meet();
    return Pairing(gives, takes, takes ? seats[first_seat + as_taker] : gl_SubgroupInvocationID, wanting - pairs);
}
