// dst = gain * (src + 1), in kernels that only finish if they run at the same time.
#pragma OPENCL EXTENSION cl_intel_channels : enable

channel uchar pixels __attribute__((depth(64)));
channel int widened __attribute__((depth(64)));

kernel void load(global const uchar* restrict src, int height, int pitch) {
    for (int i = 0; i < height * pitch; i++) write_channel_intel(pixels, src[i]);
}

kernel void widen(int height, int pitch) {
    for (int i = 0; i < height * pitch; i++) write_channel_intel(widened, read_channel_intel(pixels) + 1);
}

kernel void store(global int* restrict dst, int gain, int height, int pitch) {
    for (int i = 0; i < height * pitch; i++) dst[i] = read_channel_intel(widened) * gain;
}
