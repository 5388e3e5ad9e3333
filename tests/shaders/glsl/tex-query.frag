#version 460
// Sizes, level counts, sample counts and levels of detail.

layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D t2D;
layout(binding = 1) uniform sampler3D t3D;
layout(binding = 2) uniform sampler2DArray t2DArray;
layout(binding = 3) uniform samplerCubeArray tCubeArray;
layout(binding = 4) uniform samplerBuffer tBuffer;
layout(binding = 5) uniform sampler2DMS t2DMS;

void main() {
    color = vec4(textureSize(t2D, int(p.x) & 3), textureQueryLod(t2D, p.xy));
    color += vec4(textureSize(t3D, 0), textureQueryLevels(t3D));
    color += vec4(textureSize(t2DArray, 1), textureSize(tBuffer));
    color += vec4(textureSize(tCubeArray, 0), textureSamples(t2DMS));
    color += vec4(textureQueryLod(t2DArray, p.zw), 0.0, 0.0);
    color += texture(t2D, p.zw);
}
