// Questions to the lanes of a subgroup, and pairing them up. Every lane must make each call.
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require

// An array in shared memory has a slot for each lane of the workgroup. This says which are whose.
struct Subgroup {
    uint lanes;
    uint first_slot;
    uint rank; // This lane's slot is first_slot + rank.
};

shared uint slots_claimed;
shared uint givers_in_order[gl_WorkGroupSize.x];

uint lanes_with(bool condition) { return subgroupBallotBitCount(subgroupBallot(condition)); }

// Lets the lanes see what they wrote to shared memory. A CPU's lanes are always in step, and recent
// lavapipe mistakes a subgroup's barrier for the workgroup's.
void subgroup_sync() {
    if (ON_CPU) subgroupMemoryBarrierShared();
    else subgroupBarrier();
}

// Vulkan does not say how a workgroup is cut into subgroups, so each claims its own slots.
Subgroup claim_lane_slots() {
    if (gl_LocalInvocationID.x == 0) slots_claimed = 0;
    barrier();
    uint lanes = lanes_with(true);
    uint rank = subgroupBallotExclusiveBitCount(subgroupBallot(true));
    uint first_slot = subgroupElect() ? atomicAdd(slots_claimed, lanes) : 0;
    return Subgroup(lanes, subgroupBroadcastFirst(first_slot), rank);
}

struct Pairing {
    bool gives, takes;
    uint giver;        // The lane to take from.
    uint left_wanting; // How many lanes found no giver.
};

// The first lane that offers gives to the first that wants, and so on.
Pairing pair_up(Subgroup subgroup, bool offers, bool wants) {
    uvec4 givers = subgroupBallot(offers), takers = subgroupBallot(wants);
    uint wanting = subgroupBallotBitCount(takers);
    uint pairs = min(subgroupBallotBitCount(givers), wanting);
    uint rank_as_giver = subgroupBallotExclusiveBitCount(givers);
    uint rank_as_taker = subgroupBallotExclusiveBitCount(takers);
    bool gives = both(offers, rank_as_giver < pairs);
    bool takes = both(wants, rank_as_taker < pairs);

    subgroup_sync();
    if (gives) givers_in_order[subgroup.first_slot + rank_as_giver] = gl_SubgroupInvocationID;
    subgroup_sync();
    uint giver = takes ? givers_in_order[subgroup.first_slot + rank_as_taker] : gl_SubgroupInvocationID;
    return Pairing(gives, takes, giver, wanting - pairs);
}

// Of neighbouring active lanes with the same value, the first gets their number, and the rest 0.
// Any lanes may make this call, in a subgroup of at most 32.
uint length_of_run(uint value) {
    uint present = subgroupBallot(true).x;
    uint below = present & gl_SubgroupLtMask.x;
    uint value_below = subgroupShuffle(value, findMSB(below) & 31);
    bool starts_run = either(below == 0, value_below != value);
    uint later_starts = subgroupBallot(starts_run).x & gl_SubgroupGtMask.x;
    uint before_next_start = (later_starts - 1) & ~later_starts;
    return starts_run ? bitCount(present & gl_SubgroupGeMask.x & before_next_start) : 0;
}
