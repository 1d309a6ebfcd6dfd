//! The compiler inside stencl: IR, interpreter, plans and OpenCL emitters.
