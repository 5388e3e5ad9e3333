#version 460
// Gathers, with components, offsets and comparisons.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D t2D;
layout(binding = 1) uniform sampler2DShadow t2DShadow;
layout(binding = 2) uniform samplerCube tCube;
layout(binding = 3) uniform usampler2DArray tu2DArray;

void main() {
    color = textureGather(t2D, p.xy, 2);
    color += textureGatherOffset(t2D, p.zw, ivec2(p.xy * 4.0) & 7, 1);
    color += textureGatherOffsets(t2D, p.yz, ivec2[](ivec2(0, 1), ivec2(-2, 3), ivec2(4, -5), ivec2(6, 7)));
    color += textureGather(t2DShadow, p.xy, p.z);
    color += textureGather(tCube, p.xyz);
    color += vec4(textureGather(tu2DArray, p.xyz) & 15u);
}
