//! The kernel skeletons and vendor build files of stencl.
