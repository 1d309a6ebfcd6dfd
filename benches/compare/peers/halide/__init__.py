"""Halide as a peer. Only `gpu` and `library` do without the package `halide`."""
