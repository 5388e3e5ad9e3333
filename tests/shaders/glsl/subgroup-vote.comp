#version 460
// Votes, ballots, broadcasts and masks, with all lanes active and with some.
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_ballot : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    uvec4 m = subgroupBallot(a > b);
    dst[o++] = uint(subgroupAll(a > 3));
    dst[o++] = uint(subgroupAny(b == c));
    dst[o++] = uint(subgroupAllEqual(a >> 31));
    dst[o++] = uint(m.x ^ m.y);
    dst[o++] = uint(subgroupBallotBitCount(m));
    dst[o++] = uint(subgroupBallotExclusiveBitCount(m));
    dst[o++] = uint(subgroupBallotInclusiveBitCount(m));
    dst[o++] = uint(subgroupBallotFindLSB(m | 256u));
    dst[o++] = uint(subgroupBallotFindMSB(m | 1u));
    dst[o++] = uint(subgroupInverseBallot(m));
    dst[o++] = uint(subgroupBroadcast(a, 5));
    dst[o++] = uint(gl_SubgroupLtMask.x ^ gl_SubgroupGeMask.y);
    dst[o++] = uint(gl_SubgroupInvocationID + gl_SubgroupID * gl_SubgroupSize + gl_NumSubgroups);
    if ((a & 2) != 0) {
        dst[o++] = subgroupBroadcastFirst(c);
        dst[o++] = uint(subgroupElect());
        dst[o++] = subgroupBallot(b > c).x;
    }
}
