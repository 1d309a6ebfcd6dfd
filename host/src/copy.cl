// The copies that a design's speed is measured against. `count` is in vectors.

kernel void copy_narrow(global const uint4* restrict src, global uint4* restrict dst, ulong count) {
    const size_t i = get_global_id(0);
    if (i < count) dst[i] = src[i];
}

// Each work-item moves one long run, which suits a CPU.
kernel void copy_runs(global const uint16* restrict src, global uint16* restrict dst, ulong count) {
    const ulong run = (count + get_global_size(0) - 1) / get_global_size(0);
    const ulong start = get_global_id(0) * run;
    const ulong end = min(start + run, count);
    for (ulong i = start; i < end; i++) dst[i] = src[i];
}
