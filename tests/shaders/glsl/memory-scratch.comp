#version 460
// Private arrays with divergent indices: a small one for registers and a large one for scratch.

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint src[]; };
layout(binding = 1) writeonly buffer Out { uint dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    uint small[6], large[160];
    for (uint k = 0; k < 6; k++) small[k] = a * k;
    for (uint k = 0; k < 160; k++) large[k] = b + k;
    small[a % 6] = c;
    large[c % 160] = a;
    dst[o++] = small[b % 6];
    dst[o++] = large[a % 160] + large[(c + 160) % 160];
}
