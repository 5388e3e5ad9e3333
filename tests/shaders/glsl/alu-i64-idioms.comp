#version 460
// What Mesa recognizes in 64-bit integer code: bytes, saturation, carries and bit selection.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint64_t src[]; };
layout(binding = 1) writeonly buffer Out { uint64_t dst[]; };

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    uint64_t a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    dst[o++] = uint64_t((a >> 40) & 255ul);
    dst[o++] = uint64_t((b >> 16) & 65535ul);
    dst[o++] = uint64_t(uint64_t(int64_t(c << 24) >> 56));
    dst[o++] = uint64_t((a & 255ul) << 56);
    dst[o++] = uint64_t(a + b < a ? ~0ul : a + b);
    dst[o++] = uint64_t(max(a, c) - c);
    dst[o++] = uint64_t(a + c < a ? 1ul : 0ul);
    dst[o++] = uint64_t(a < b ? 1ul : 0ul);
    dst[o++] = uint64_t((a & b) | (~a & c));
    dst[o++] = uint64_t(uint64_t(uint(a)) * uint64_t(uint(b)) + c);
    dst[o++] = uint64_t(uint64_t(int64_t(int(a)) * int64_t(int(c))));
    dst[o++] = uint64_t(floatBitsToUint(float(a)));
    dst[o++] = uint64_t(uint64_t(abs(float(int(b) >> 8)) * 1000.0));
}
