//! What a core shows to the outside.

use serde::Serialize;
use stencl_manifest::{Beats, Manifest, Role};

use super::registers::address_bits;
use crate::opencl::Names;

/// Platform Designer takes no AXI4-Lite port with fewer.
const LEAST_ADDRESS_PINS: u32 = 12;

/// A core's name and its ports, beside the clock, the reset and any interrupt.
#[derive(Serialize)]
pub(crate) struct Ports {
    /// The name of its top module, which the names of the others start with.
    pub module: String,
    /// The same in Verilog's text. A keyword has to be escaped, which changes no other name.
    identifier: String,
    /// The stream ports, and then any control port.
    buses: Vec<Bus>,
    /// Each stream port's name, and what its TDATA holds.
    beats: Vec<(String, String)>,
    has_control: bool,
    /// The bits of an address that it looks at, and those that it has pins for.
    pub address_bits: u32,
    address_pins: u32,
    /// The bits of all pins that come in, and of all that go out.
    widths: [u32; 2],
}

#[derive(Serialize)]
struct Bus {
    name: String,
    is_stream: bool,
    is_subordinate: bool,
    pins: Vec<Pin>,
}

#[derive(Serialize)]
struct Pin {
    role: &'static str,
    bits: u32,
    is_input: bool,
    /// The bits of the earlier pins that go the same way.
    offset: u32,
}

/// The design's name as far as Verilog allows.
pub fn module_name(design: &str) -> String {
    let is_legal = design.starts_with(|c: char| !c.is_ascii_digit())
        && design.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_legal { design.to_owned() } else { Names::default().fresh(design) }
}

fn contents(Beats { port, buffer, .. }: Beats<'_>) -> String {
    let pixel = match buffer.channels {
        1 => buffer.element.to_string(),
        channels => format!("[{}; {channels}]", buffer.element),
    };
    format!("{} pixel{} of {pixel}", port.vector, if port.vector == 1 { "" } else { "s" })
}

impl Ports {
    pub(crate) fn new(manifest: &Manifest) -> Self {
        let (module, address_bits) =
            (module_name(&manifest.design), address_bits(&manifest.registers));
        let address = address_bits.max(LEAST_ADDRESS_PINS);
        let mut ports = Self {
            identifier: if Names::default().fresh(&module) == module {
                module.clone()
            } else {
                format!("\\{module} ")
            },
            module,
            buses: Vec::new(),
            beats: Vec::new(),
            has_control: !manifest.registers.is_empty(),
            address_bits,
            address_pins: address,
            widths: [0; 2],
        };
        for beats in manifest.buffers.iter().filter_map(|buffer| manifest.beats(buffer)) {
            ports.beats.push((beats.port.name.clone(), contents(beats)));
            let along = [
                ("tdata", 8 * beats.data_bytes() as u32),
                ("tvalid", 1),
                ("tuser", 1),
                ("tlast", 1),
            ];
            ports.add(
                &beats.port.name,
                beats.buffer.role == Role::Input,
                [&along, &[("tready", 1)]],
            );
        }
        if ports.has_control {
            let asks = [
                ("awaddr", address),
                ("awprot", 3),
                ("awvalid", 1),
                ("wdata", 32),
                ("wstrb", 4),
                ("wvalid", 1),
                ("bready", 1),
                ("araddr", address),
                ("arprot", 3),
                ("arvalid", 1),
                ("rready", 1),
            ];
            let answers = [
                ("awready", 1),
                ("wready", 1),
                ("bresp", 2),
                ("bvalid", 1),
                ("arready", 1),
                ("rdata", 32),
                ("rresp", 2),
                ("rvalid", 1),
            ];
            ports.add("s_axi_control", true, [&asks, &answers]);
        }
        ports
    }

    /// Each pin's name, with and without that of its bus.
    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        self.buses.iter().flat_map(|bus| {
            bus.pins
                .iter()
                .flat_map(|pin| [format!("{}_{}", bus.name, pin.role), pin.role.to_owned()])
        })
    }

    /// `sides` are the signals that the bus's manager drives, and the others.
    fn add(&mut self, name: &str, is_subordinate: bool, sides: [&[(&'static str, u32)]; 2]) {
        let mut pins = Vec::new();
        for (side, is_input) in sides.into_iter().zip([is_subordinate, !is_subordinate]) {
            let width = &mut self.widths[usize::from(!is_input)];
            for &(role, bits) in side {
                pins.push(Pin { role, bits, is_input, offset: *width });
                *width += bits;
            }
        }
        self.buses.push(Bus {
            name: name.to_owned(),
            is_stream: sides[1].len() == 1,
            is_subordinate,
            pins,
        });
    }
}
