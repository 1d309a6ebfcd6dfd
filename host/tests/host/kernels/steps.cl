// Steps for random graphs. None commutes with another, so a wrong order shows.

SHAPE kernel void mix_in(global const uint* a, global uint* b, uint k) {
    const size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    b[i] = b[i] * 31 + a[i] + k;
}

SHAPE kernel void combine(global const uint* a, global const uint* b, global uint* c) {
    const size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    c[i] = a[i] * 7 ^ b[i];
}
