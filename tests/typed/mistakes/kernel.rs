use stencl_host::{Controller, In, Kernel, Out, Tile};

fn launch(kernel: &Kernel<(In<u8>, Out<f32>)>, controller: &Controller, bytes: &Tile<u8>, floats: &Tile<f32>) {
    _ = controller.launch(kernel, [1], (bytes, floats));

    _ = controller.launch(kernel, [1], (bytes, bytes));
    _ = controller.launch(kernel, [1], (bytes,));
}

fn main() {}
