#version 460
// Coherent and volatile accesses, with memory barriers.
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };
layout(binding = 2) coherent buffer Cells { uint cells[]; };
layout(binding = 3) volatile buffer Flags { uint flags[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    cells[i] = a;
    memoryBarrierBuffer();
    barrier();
    dst[o++] = cells[i ^ 1];
    dst[o++] = flags[i] + flags[i];
    dst[o++] = atomicLoad(cells[i ^ 2], gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire);
    subgroupBarrier();
    atomicStore(flags[i], b, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
}
