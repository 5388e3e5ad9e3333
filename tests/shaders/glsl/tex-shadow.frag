#version 460
// Depth comparisons.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2DShadow t2DShadow;
layout(binding = 1) uniform samplerCubeShadow tCubeShadow;
layout(binding = 2) uniform sampler2DArrayShadow t2DArrayShadow;
layout(binding = 3) uniform samplerCubeArrayShadow tCubeArrayShadow;

void main() {
    color = vec4(texture(t2DShadow, p.xyz), texture(tCubeShadow, p), texture(t2DArrayShadow, p), 0.0);
    color.w = textureLod(t2DShadow, p.yzw, 0.0) + texture(tCubeArrayShadow, p, p.x);
    color.x += textureOffset(t2DShadow, p.zwx, ivec2(1), p.y) + textureGrad(t2DShadow, p.xyz, p.zw, p.wy);
}
