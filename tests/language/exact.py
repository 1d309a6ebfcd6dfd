"""What fixed.rs computes, in exact fractions: reads cases.json and prints each case's results."""

import json
import math
from fractions import Fraction

HALF = Fraction(1, 2)
ROUNDINGS = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "half_up": lambda x: math.floor(x + HALF),
    "half_away": lambda x: math.floor(abs(x) + HALF) * (1 if x > 0 else -1),
    "half_even": round,
}


class Format:
    def __init__(self, text):
        size, self.rounding, self.overflow = text.split(":")
        self.width, self.point = map(int, size[1:].split("p"))
        self.least = -(2 ** (self.width - 1)) if size[0] == "s" else 0
        self.step = Fraction(2) ** -self.point

    def steps(self, number, overflow=None):
        steps = ROUNDINGS[self.rounding](number / self.step)
        if (overflow or self.overflow) == "wrap":
            return (steps - self.least) % 2**self.width + self.least
        return min(max(steps, self.least), self.least + 2**self.width - 1)

    def of_bits(self, bits):
        return ((bits - self.least) % 2**self.width + self.least) * self.step

    def of_float(self, text):
        number = float(text)
        if math.isnan(number):
            return 0
        huge = Fraction(10) ** 400 * (1 if number > 0 else -1)
        return self.steps(huge if math.isinf(number) else Fraction(number), "saturate")

    def root(self, number):
        # In quarter steps, an odd count stands for anything strictly between two half steps.
        square = max(number, 0) / self.step**2 * 4
        halves = math.isqrt(math.floor(square))
        return self.steps((2 * halves + (halves**2 != square)) * self.step / 4)


def result(case, first, second, single, double):
    a, b, out = (Format(case[name]) for name in ("a", "b", "out"))
    x, y = a.of_bits(first), b.of_bits(second)
    return [
        lambda: out.steps(x),
        lambda: out.steps(x + y),
        lambda: out.steps(abs(y) - x),
        lambda: out.steps(-x * y),
        lambda: out.steps(x if x < y else max(x / 8, y)),
        lambda: out.steps(x / y) if y else 0,
        lambda: out.root(x),
        lambda: out.of_float(single),
        lambda: out.of_float(double),
        lambda: out.steps(Fraction(float(x)), "saturate"),
    ][case["operation"]]() % 2**64


with open("cases.json") as file:
    cases = json.load(file)
print([[result(case, *pixel) for pixel in case["pixels"]] for case in cases])
