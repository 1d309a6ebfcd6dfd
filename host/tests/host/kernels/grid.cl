// dst = gain * (src + 1), in two passes.

kernel void widen(global const uchar* src, global int* wide, int width, int height, int pitch) {
    const int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) wide[y * pitch + x] = src[y * pitch + x] + 1;
}

kernel void scale(global const int* wide, global int* dst, int gain, int width, int height, int pitch) {
    const int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height) dst[y * pitch + x] = wide[y * pitch + x] * gain;
}
