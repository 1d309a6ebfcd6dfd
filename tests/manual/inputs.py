"""Writes the files that the manual's commands take a reader to have. Most are small, to save time."""

from pathlib import Path

import numpy as np
from PIL import Image

WIDTH, HEIGHT = 64, 48
random = np.random.default_rng(0)


def noise(*shape: int) -> np.ndarray:
    return random.integers(0, 256, shape, np.uint8)


for name in ["photo.png", "small.png", "shot0001.png", "shot0002.png"]:
    Image.fromarray(noise(HEIGHT, WIDTH)).save(name)
for name in ["photo.jpg", "left.jpg", "right.jpg"]:
    Image.fromarray(noise(HEIGHT, WIDTH, 3)).save(name)
Image.fromarray(np.tile(noise(40, 40), (27, 48))).save("frame.png")

mosaic = random.integers(0, 4096, (HEIGHT, WIDTH))
Path("sensor.pgm").write_bytes(
    f"P5 {WIDTH} {HEIGHT} 4095\n".encode() + mosaic.astype(">u2").tobytes()
)
Path("sensor.raw").write_bytes(mosaic.astype("<u2").tobytes())

frames = [noise(HEIGHT * 3 // 2, WIDTH).tobytes() for _ in range(6)]
heading = f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F25:1 C420jpeg\n".encode()
for name in ["clip.yuv", "clip.nv12"]:
    Path(name).write_bytes(b"".join(frames[:2]))
Path("clip.y4m").write_bytes(
    heading + b"".join(b"FRAME\n" + frame for frame in frames[:2])
)
Path("cut.y4m").write_bytes(
    heading + b"".join(b"FRAME\n" + frame for frame in frames)[:-100]
)

np.savetxt("disc.csv", np.full((7, 7), 1 / 49), delimiter=",")
np.save("chain.npy", np.float32(random.random((9, 9)) / 9))
for name, cells in [("512", 16 * 16), ("512x8", 16 * 16 * 8)]:
    np.savetxt(f"temp_{name}", 320 + random.random(cells))
    np.savetxt(f"power_{name}", random.random(cells) / 1000)
