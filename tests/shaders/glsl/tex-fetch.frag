#version 460
// Texel fetches, of floats and integers, from images, samples and buffers.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler1D t1D;
layout(binding = 1) uniform sampler2D t2D;
layout(binding = 2) uniform isampler3D ti3D;
layout(binding = 3) uniform usampler2DArray tu2DArray;
layout(binding = 4) uniform samplerBuffer tBuffer;
layout(binding = 5) uniform sampler2DMS t2DMS;
layout(binding = 6) uniform sampler2DMSArray t2DMSArray;

void main() {
    ivec4 q = ivec4(abs(p) * 8.0);
    color = texelFetch(t1D, q.x, 0);
    color += texelFetchOffset(t2D, q.xy, q.z, ivec2(1, 2));
    color += vec4(texelFetch(ti3D, q.xyz, 1) & 15);
    color += vec4(texelFetch(tu2DArray, q.yzw, 0) & 15u);
    color += texelFetch(tBuffer, q.w);
    color += texelFetch(t2DMS, q.xy, q.z & 3);
    color += texelFetch(t2DMSArray, q.xyz, 1);
}
