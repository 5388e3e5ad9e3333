#version 460
// Cube-array storage images, and half-precision texels.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { vec4 src[]; };
layout(binding = 1) writeonly buffer Out { vec4 dst[]; };
layout(binding = 2, rgba32f) readonly uniform imageCubeArray cubes;
layout(binding = 3, rgba16f) readonly uniform image2D halves;
layout(binding = 4, rgba16f) writeonly uniform image2D written;

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    vec4 a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    ivec3 p = ivec3(i, i & 3, i % 12);
    dst[o++] = imageLoad(cubes, p);
    dst[o++] = vec4(imageSize(cubes), 1.0);
    dst[o++] = vec4(f16vec4(imageLoad(halves, p.xy)) * f16vec4(a));
    imageStore(written, p.xy, vec4(f16vec4(b) + f16vec4(c)));
}
