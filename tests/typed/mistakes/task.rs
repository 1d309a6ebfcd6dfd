use stencl_host::{Controller, In, Tile};

fn write_to_an_input(controller: &Controller, bytes: &Tile<u8>) {
    _ = controller.access(In(bytes), |bytes| bytes[0] = 1);
}

fn keep_a_view(controller: &Controller, bytes: &Tile<u8>) {
    _ = controller.access(In(bytes), |bytes| bytes);
}

fn main() {}
