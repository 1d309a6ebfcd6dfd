// The sizes are macros. `table` has planes, rows, phases, and 2 * REACH + 1 entries of each phase.
#define REACH ((KERNEL_SIDE + OVERSAMPLE - 1) / OVERSAMPLE)

extern "C" __global__ void gridding(const float *uvw, const float2 *vis, const float *weight,
        const int *support, const float2 *__restrict__ table, float2 *grid, double *norm)
{
    const int lane = threadIdx.x % 32, warps = gridDim.x * blockDim.x / 32;
    double total = 0;
    for (int at = (blockIdx.x * blockDim.x + threadIdx.x) / 32; at < COUNT; at += warps) {
        const double u = -uvw[3 * at] * (SIDE * CELL), v = uvw[3 * at + 1] * (SIDE * CELL);
        const float w = uvw[3 * at + 2];
        const int plane = min((int)round(sqrt(fabs(w * W_SCALE))), PLANES - 1);
        const int radius = support[plane], width = 2 * radius + 1;
        const int left = (int)round(u) + SIDE / 2 - radius, top = (int)round(v) + SIDE / 2 - radius;
        if (min(left, top) < 0 || max(left, top) + width > SIDE) {
            continue;
        }
        const int column = (int)round((round(u) - u) * OVERSAMPLE) + (REACH - radius) * OVERSAMPLE;
        const int row = (int)round((round(v) - v) * OVERSAMPLE) - radius * OVERSAMPLE;
        const int stride = OVERSAMPLE * (2 * REACH + 1);
        const float2 *weights = table + plane * KERNEL_SIDE * stride
                + column % OVERSAMPLE * (2 * REACH + 1) + column / OVERSAMPLE;
        const float real = weight[at] * vis[at].x, imaginary = weight[at] * vis[at].y;
        const float sign = w > 0 ? -1 : 1, per_width = 1.0f / width;
        float share = 0;
        #pragma unroll 4
        for (int cell = lane; cell < width * width; cell += 32) {
            const int y = (cell + 0.5f) * per_width, x = cell - y * width;
            const float2 tap = weights[abs(row + y * OVERSAMPLE) * stride + x];
            const float2 term = {real * tap.x - sign * imaginary * tap.y,
                    imaginary * tap.x + sign * real * tap.y};
            float2 *sum = &grid[(top + y) * SIDE + left + x];
#if __CUDA_ARCH__ >= 900
            atomicAdd(sum, term);
#else
            atomicAdd(&sum->x, term.x);
            atomicAdd(&sum->y, term.y);
#endif
            share += tap.x;
        }
        total += weight[at] * share;
    }
    for (int distance = 16; distance > 0; distance /= 2) {
        total += __shfl_down_sync(~0u, total, distance);
    }
    if (lane == 0) {
        atomicAdd(norm, total);
    }
}
