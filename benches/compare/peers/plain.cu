// The solvers and block matching as they are usually first written: a thread for each cell, and a
// launch for each step. The sides W, H and D are constants.

__device__ int place(int x, int y, int z = 0) {
    return (min(max(z, 0), D - 1) * H + min(max(y, 0), H - 1)) * W + min(max(x, 0), W - 1);
}

#define CELL                                             \
    const int x = blockIdx.x * blockDim.x + threadIdx.x; \
    const int y = blockIdx.y * blockDim.y + threadIdx.y; \
    const int z = blockIdx.z * blockDim.z + threadIdx.z; \
    if (x >= W || y >= H || z >= D) return;              \
    const int own = (z * H + y) * W + x

// The six cells that are `far` away along an axis.
__device__ float around(const float *__restrict__ src, int x, int y, int z, int far) {
    const float across = src[place(x - far, y, z)] + src[place(x + far, y, z)];
    const float down = src[place(x, y - far, z)] + src[place(x, y + far, z)];
    return across + down + (src[place(x, y, z - far)] + src[place(x, y, z + far)]);
}

extern "C" __global__ void heat7(const float *__restrict__ src, float *__restrict__ dst) {
    CELL;
    dst[own] = 0.4f * src[own] + 0.1f * around(src, x, y, z, 1);
}

extern "C" __global__ void wave25(const float *__restrict__ now, const float *__restrict__ before,
                                  const float *__restrict__ speed, float *__restrict__ dst) {
    CELL;
    const float curvature[] = {-205.f / 72, 8.f / 5, -1.f / 5, 8.f / 315, -1.f / 560};
    float laplacian = 3 * curvature[0] * now[own];
#pragma unroll
    for (int far = 1; far <= 4; far++) laplacian += curvature[far] * around(now, x, y, z, far);
    dst[own] = 2 * now[own] - before[own] + speed[own] * laplacian;
}

#ifdef OMEGA
// Each direction has a plane of its own.
extern "C" __global__ void lattice(const float *__restrict__ src, float *__restrict__ dst) {
    CELL;
    const int across[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, down[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    float f[9], density = 0, u = 0, v = 0;
#pragma unroll
    for (int way = 0; way < 9; way++) {
        f[way] = src[(way * H + (y - down[way] + H) % H) * W + (x - across[way] + W) % W];
        density += f[way], u += across[way] * f[way], v += down[way] * f[way];
    }
    u /= density, v /= density;
#pragma unroll
    for (int way = 0; way < 9; way++) {
        const float share = way == 0 ? 4.f / 9 : way < 5 ? 1.f / 9 : 1.f / 36;
        const float speed = across[way] * u + down[way] * v;
        const float shape = 1 - 1.5f * (u * u + v * v) + speed * (3 + 4.5f * speed);
        dst[way * H * W + own] = f[way] + float(OMEGA) * (share * density * shape - f[way]);
    }
}
#endif

extern "C" __global__ void block_matching(const unsigned char *__restrict__ left,
                                          const unsigned char *__restrict__ right,
                                          unsigned char *__restrict__ dst) {
    CELL;
    unsigned costs[32] = {};
    for (int dy = -3; dy <= 3; dy++)
#pragma unroll
        for (int dx = -3; dx <= 3; dx++)
#pragma unroll
            for (int shift = 0; shift < 32; shift++)
                costs[shift] = __usad(left[place(x + dx, y + dy)],
                                      right[place(x + dx - shift, y + dy)], costs[shift]);
    unsigned best = 0, least = costs[0];
#pragma unroll
    for (int shift = 1; shift < 32; shift++)
        if (costs[shift] < least) best = shift, least = costs[shift];
    dst[own] = best;
}
