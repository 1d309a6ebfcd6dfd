import numpy as np
import stencl

blur = stencl.load("kernels/gaussian5.json")

dot = np.zeros((480, 640), np.float32)
dot[100, 200] = 256
blurred = blur(src=dot)["dst"]
print(blurred[100, 198:203])
