#version 460
// Multisampled storage images.
// Targets: navi21 vega10

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { vec4 src[]; };
layout(binding = 1) writeonly buffer Out { vec4 dst[]; };
layout(binding = 2, rgba8) readonly uniform image2DMS samples;
layout(binding = 3, rgba8) writeonly uniform image2DMS written;

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    vec4 a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    ivec2 p = ivec2(i, i & 3);
    dst[o++] = imageLoad(samples, p, p.y);
    dst[o++] = vec4(imageSize(samples), imageSamples(samples), a.x);
    imageStore(written, p, 1, b);
}
