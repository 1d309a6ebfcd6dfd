use stencl_host::{Controller, Tile};

mod amplify {
    include!("../module.rs.in");
}

use amplify::{Design, Ports};

fn launch(design: &Design, controller: &Controller, bytes: &Tile<u8>, floats: &Tile<f32>, line: &Tile<u8, 1>) {
    _ = design.run(controller, Ports { src: bytes, dst: floats, r#type: 1 });

    _ = design.run(controller, Ports { src: floats, dst: floats, r#type: 1 });
    _ = design.run(controller, Ports { src: line, dst: floats, r#type: 1 });
    _ = design.run(controller, Ports { src: bytes, dst: floats, r#type: 0.5 });
    _ = design.run(controller, Ports { src: bytes, r#type: 1 });
}

fn main() {}
