#version 460
// Layer, viewport and cull distance, 16-bit outputs, and a store.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_ARB_shader_viewport_layer_array : require

layout(location = 0) in vec4 position;
layout(location = 0) out f16vec2 uv;
layout(binding = 0) writeonly buffer Seen { vec4 seen[]; };

void main() {
    gl_Position = position;
    gl_Layer = gl_InstanceIndex & 3;
    gl_ViewportIndex = gl_InstanceIndex >> 2 & 3;
    gl_CullDistance[0] = position.x;
    uv = f16vec2(position.zw);
    seen[gl_VertexIndex] = position * 2.0;
}
