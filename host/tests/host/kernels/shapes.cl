// c = a * b for square matrices, with no test of the bounds: the padding is zeros.
SHAPE kernel void multiply(global const float* restrict a, global const float* restrict b, global float* restrict c) {
    const size_t x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);
    float sum = 0;
    for (size_t k = 0; k < side; k++) sum += a[y * side + k] * b[k * side + x];
    c[y * side + x] = sum;
}

// Each cell gains its own coordinates.
SHAPE kernel void locate(global int* cells) {
    const size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    cells[(z * get_global_size(1) + y) * get_global_size(0) + x] += 100 * z + 10 * y + x;
}

SHAPE kernel void flag(global uchar* flags) {
    flags[get_global_id(0)] = 100 * get_global_id(0);
}
