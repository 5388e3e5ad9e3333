#version 460
// A histogram of brightness for each tile of an image, counted in shared memory.

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer Image { uint pixels[]; };
layout(binding = 1) buffer Histogram { uint totals[64]; };
layout(push_constant) uniform Size { uint width; };
shared uint bins[64];

void main() {
    uint own = gl_LocalInvocationIndex;
    bins[own] = 0;
    barrier();
    uint pixel = pixels[gl_GlobalInvocationID.y * width + gl_GlobalInvocationID.x];
    uint brightness = 54 * (pixel & 255) + 183 * (pixel >> 8 & 255) + 19 * (pixel >> 16 & 255);
    atomicAdd(bins[brightness >> 10], 1);
    barrier();
    if (bins[own] != 0) atomicAdd(totals[own], bins[own]);
}
