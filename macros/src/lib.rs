//! The attribute macros of stencl.
