#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_shader_16bit_storage : require
// Attributes in packed and narrow formats. The captures come from a pipeline with the format and the offset that each
// line names, in a stride of 128 bytes, so scripts/recapture cannot make them.
layout(location = 0) in vec4 position;   // R16G16B16A16_SFLOAT 0
layout(location = 1) in vec4 colour;     // B8G8R8A8_UNORM 8
layout(location = 2) in vec4 normal;     // A2B10G10R10_SNORM_PACK32 12
layout(location = 3) in vec3 glow;       // B10G11R11_UFLOAT_PACK32 16
layout(location = 4) in uvec4 bones;     // R8G8B8A8_UINT 20
layout(location = 5) in vec3 tangent;    // R16G16B16_SNORM 26
layout(location = 6) in f16vec3 weights; // R8G8B8A8_UNORM 32
layout(location = 7) in ivec2 cell;      // R16G16_SINT 38
layout(location = 8) in vec4 corner;     // R8G8B8A8_SSCALED 44
layout(location = 9) in f16vec2 place;   // R32G32_SFLOAT 48
layout(location = 0) out vec4 shade;
layout(location = 1) out vec4 frame;
layout(location = 2) flat out ivec4 numbers;

void main() {
    gl_Position = position;
    shade = colour * vec4(glow + vec3(weights), normal.w);
    frame = vec4(cross(normal.xyz, tangent) + corner.yzw, place.x * place.y);
    numbers = ivec4(bones) + cell.xyxy;
}
