#include <stdio.h>
#include <stencl.h>

static float dot[480][640], blurred[480][640];

int main(void) {
    dot[100][200] = 256;

    // The type, width, height, layers, channels and pitch.
    StenclLayout layout = {STENCL_F32, 640, 480, 1, 1, 0};
    StenclInput src = {"src", dot, layout};
    StenclOutput dst = {"dst", blurred, layout, 0};

    StenclDesign *blur;
    StenclStatus status = stencl_load("kernels/gaussian5.json", NULL, &blur);
    if (status == STENCL_OK) status = stencl_run(blur, &src, 1, NULL, 0, &dst, 1);
    stencl_free(blur);
    if (status != STENCL_OK) {
        fprintf(stderr, "%s\n", stencl_error());
        return 1;
    }
    for (int x = 198; x <= 202; x++) printf("%g\n", blurred[100][x]);
    return 0;
}
