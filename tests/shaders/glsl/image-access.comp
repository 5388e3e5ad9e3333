#version 460
// Loads, stores and sizes of storage images of every shape.

layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { vec4 src[]; };
layout(binding = 1) writeonly buffer Out { vec4 dst[]; };
layout(binding = 2, rgba32f) readonly uniform image1D in1D;
layout(binding = 3, rgba32f) readonly uniform image2D in2D;
layout(binding = 4, rgba32f) readonly uniform image3D in3D;
layout(binding = 5, rgba32f) readonly uniform imageCube inCube;
layout(binding = 6, rgba32f) readonly uniform image1DArray in1DArray;
layout(binding = 7, rgba32f) readonly uniform image2DArray in2DArray;
layout(binding = 8, rgba32f) readonly uniform imageBuffer inBuffer;
layout(binding = 9, rgba32f) writeonly uniform image1D out1D;
layout(binding = 10, rgba32f) writeonly uniform image2D out2D;
layout(binding = 11, rgba32f) writeonly uniform image3D out3D;
layout(binding = 12, rgba32f) writeonly uniform imageCube outCube;
layout(binding = 13, rgba32f) writeonly uniform image1DArray out1DArray;
layout(binding = 14, rgba32f) writeonly uniform image2DArray out2DArray;
layout(binding = 15, rgba32f) writeonly uniform imageBuffer outBuffer;
layout(binding = 16, r32i) writeonly uniform iimage2D counts;

void main() {
    uint i = gl_GlobalInvocationID.x, o = i * 64;
    vec4 a = src[3 * i], b = src[3 * i + 1], c = src[3 * i + 2];
    ivec3 p = ivec3(i, i & 3, i % 6);
    dst[o++] = imageLoad(in1D, p.x);
    dst[o++] = imageLoad(in2D, p.xy);
    dst[o++] = imageLoad(in3D, p);
    dst[o++] = imageLoad(inCube, p);
    dst[o++] = imageLoad(in1DArray, p.xy);
    dst[o++] = imageLoad(in2DArray, p);
    dst[o++] = imageLoad(inBuffer, p.x);
    dst[o++] = vec4(imageSize(in3D), imageSize(inBuffer));
    dst[o++] = vec4(imageSize(in2DArray), imageSize(inCube).x);
    imageStore(out1D, p.x, a);
    imageStore(out2D, p.xy, b);
    imageStore(out3D, p, c);
    imageStore(outCube, p, a);
    imageStore(out1DArray, p.xy, b);
    imageStore(out2DArray, p, c);
    imageStore(outBuffer, p.x, a);
    imageStore(counts, p.xy, ivec4(p, 1));
}
