#version 450
#extension GL_EXT_control_flow_attributes : require
// A row of 100 divergent branches, each with a store that nothing waits for.
layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Found { uint found[]; };
layout(binding = 1) readonly buffer Keys { uint keys[]; };

void main() {
    uint base = gl_GlobalInvocationID.x * 128u, state = keys[base];
    [[unroll]] for (uint i = 1u; i <= 100u; i++) {
        if ((state >> i % 29u & 3u) == i % 3u) {
            found[base + i] = state;
            state = state * (2u * i + 1u) + keys[base + i];
        }
    }
    found[base] = state;
}
