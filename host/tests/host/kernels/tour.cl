// The kernels of manifest-1-tour.json. Each result shows what the host has passed.

kernel void begin(global const uchar* r, global const uchar* g, global const short* weights,
                  global const ulong* previous_frames, global int* start, global uint* found,
                  global uint* found_count, global ulong* next_frames, uint side, int bias, int pitch) {
    for (uint i = 0; i < side * pitch; i++) start[i] = r[i] * weights[0] + g[i] * weights[1] + bias;
    found[0] = side;
    found[1] = pitch;
    *found_count = 1;
    *next_frames = *previous_frames + 1;
}

// It needs no test of the bounds, since rows and columns are padded to whole work-groups.
kernel void warm(global const int* before, global int* after, uint steps_left, int pitch) {
    const size_t i = get_global_id(1) * pitch + get_global_id(0);
    after[i] = before[i] << min(steps_left, 2u);
}

// The sum of each pixel over the views, and the number of batches.
kernel void gather(read_only image2d_array_t views, global float2* wave, int first, int count,
                   int width, int height, int layers, int pitch) {
    for (int i = get_global_id(0); i < width * height * layers; i += get_global_size(0)) {
        const int x = i % width, y = i / width;
        float2 sum = first == 0 ? (float2)(0) : wave[y * pitch + x];
        for (int view = 0; view < min(count - first, 2); view++) {
            sum.x += read_imagef(views, (int4)(x, y, view, 0)).x;
        }
        wave[y * pitch + x] = sum + (float2)(0, 1);
    }
}
