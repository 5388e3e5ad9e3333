#version 460
// Bias, explicit levels, gradients, offsets and projection.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D t2D;
layout(binding = 1) uniform sampler3D t3D;
layout(binding = 2) uniform samplerCube tCube;
layout(binding = 3) uniform sampler2DArray t2DArray;

void main() {
    color = texture(t2D, p.xy, p.z);
    color += textureLod(t2D, p.yz, p.w);
    color += textureLod(t3D, p.xyz, 0.0);
    color += textureGrad(t2D, p.xy, p.zw, p.wx);
    color += textureGrad(t3D, p.xyz, p.yzw, p.zwx);
    color += textureGrad(tCube, p.xyz, p.yzw, p.zwx);
    color += textureOffset(t2D, p.zw, ivec2(1, -2));
    color += textureLodOffset(t2DArray, p.xyz, p.w, ivec2(-3, 4));
    color += textureProj(t2D, p.xyw);
}
