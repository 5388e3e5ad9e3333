#version 460
// Targets: navi21 vega10
// Fills a tile from three clamped tables. The row's shift has two uses, and the slice's has one.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer Heap { uint words[]; };
layout(binding = 1) writeonly buffer Tile { uint texel[]; };
layout(push_constant) uniform Tables { uint starts, steps, masks, last; };

void main() {
    uint row = gl_WorkGroupID.y << 3, slice = gl_WorkGroupID.z << 2;
    uint start = words[min(starts + row, last)], stride = words[min(steps + row, last)];
    texel[gl_GlobalInvocationID.x] = (start + stride * gl_LocalInvocationID.x) & words[min(masks + slice, last)];
}
