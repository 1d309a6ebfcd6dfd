// The kernel of manifest-2.json.
__kernel void light(__global const uchar *src, __global uchar *dst, __global long *overflow, int width, int height)
{
    long total = 0;
    for (int i = 0; i < width * height; i++) {
        total += src[i];
    }
    *dst = (uchar)total;
    *overflow = total > 255 ? total : 0;
}
