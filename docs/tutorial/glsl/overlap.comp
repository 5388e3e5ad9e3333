#version 460
// Merges two coverage masks, as the bits that they share and the bits that only one has.
// Targets: navi21 a750

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Masks { uvec2 masks[]; };
layout(binding = 1) writeonly buffer Merged { uint merged[]; };

void main() {
    uvec2 pair = masks[gl_GlobalInvocationID.x];
    uint both = pair.x & pair.y, either = pair.x ^ pair.y;
    merged[gl_GlobalInvocationID.x] = both + either;
}
