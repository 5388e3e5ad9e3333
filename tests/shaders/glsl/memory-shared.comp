#version 460
// Shared memory of several widths across barriers, in a workgroup of three dimensions and several waves.
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(local_size_x = 8, local_size_y = 8, local_size_z = 4) in;
layout(binding = 0) readonly buffer In { uvec4 src[]; };
layout(binding = 1) writeonly buffer Out { uvec4 dst[]; };
shared uvec4 wide[256];
shared uint16_t narrow[256];
shared uint8_t bytes[256];
shared uint sums[256];

void main() {
    uint i = gl_LocalInvocationIndex;
    uvec4 a = src[i];
    wide[i] = a;
    narrow[i] = uint16_t(a.x);
    bytes[i] = uint8_t(a.y);
    sums[i] = a.z;
    barrier();
    for (uint stride = 128; stride > 0; stride /= 2) {
        if (i < stride) sums[i] += sums[i + stride];
        barrier();
    }
    uint group = gl_WorkGroupID.x + gl_NumWorkGroups.x * (gl_WorkGroupID.y + gl_NumWorkGroups.y * gl_WorkGroupID.z);
    dst[256 * group + i] = wide[255 - i] + uvec4(narrow[i ^ 77], bytes[a.w & 255], sums[0], gl_LocalInvocationID.y);
}
