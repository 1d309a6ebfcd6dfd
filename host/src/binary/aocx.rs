//! Intel's container: a 32-bit ELF file from `aoc`, or a 64-bit one from its emulator.

use object::LittleEndian;
use object::elf::{FileHeader32, FileHeader64, SHT_NOBITS};
use object::read::ReadRef;
use object::read::elf::{FileHeader, SectionHeader};

use super::{Binary, Mode, Origin, Slot, signatures};
use crate::error::bail;
use crate::module::opencl_type;
use crate::{Error, ScalarType};

pub(super) const MAGIC: &[u8] = b"\x7fELF";
/// The board that a build for `aoc -march=simulator` names, and the device that runs it.
pub(super) const SIMULATOR: &str = "SimulatorDevice";

/// For each section, the table of names from its own on, and its contents.
type Sections<'a> = Vec<(&'a [u8], &'a [u8])>;

pub(super) fn parse(image: &[u8]) -> Result<Binary<'_>, Error> {
    let sections =
        sections::<FileHeader32<_>>(image).or_else(|| sections::<FileHeader64<_>>(image));
    let Some(sections) = sections else {
        bail!(
            Binary,
            "the .aocx is cut short or damaged: its sections do not fit its {} bytes",
            image.len()
        );
    };
    let section = |name: &str| {
        let name = format!("{name}\0");
        sections.iter().rfind(|own| own.0.starts_with(name.as_bytes())).map(|own| own.1)
    };
    if let Some(names) = section(".ocl.ir") {
        return Ok(Binary {
            image,
            mode: Mode::Emulation,
            origin: Origin::Intel,
            kernels: None,
            names,
        });
    }
    let Some(names) = section(".acl.kernel_arg_info.xml") else {
        bail!(Binary, "the binary is an ELF file, but not an .aocx: it lists no kernels");
    };
    let mode = match section(".acl.board").unwrap_or_default() {
        board if board.starts_with(b"EmulatorDevice") => Mode::Emulation,
        board if board.starts_with(SIMULATOR.as_bytes()) => Mode::Simulation,
        _ if section(".acl.fpga.bin").is_none() => {
            bail!(Binary, "the .aocx holds no circuit: its compile did not finish")
        }
        _ if section(".acl.profile_base").is_some() => Mode::Profiling,
        _ => Mode::Hardware,
    };
    Ok(Binary {
        image,
        mode,
        origin: Origin::Intel,
        kernels: Some(signatures(names, slot)?),
        names,
    })
}

/// Every section, if all lie within the file.
///
/// The emulator writes no ELF version and no section types, which a checked parse would refuse.
fn sections<Elf: FileHeader<Endian = LittleEndian>>(image: &[u8]) -> Option<Sections<'_>> {
    let header = image
        .read_at::<Elf>(0)
        .ok()
        .filter(|header| header.is_class_64() == header.is_type_64())?;
    let table = header.section_headers(LittleEndian, image).ok()?;
    let contents = |section: &Elf::SectionHeader| {
        if section.sh_type(LittleEndian) == SHT_NOBITS {
            return Some(&[][..]);
        }
        image
            .read_bytes_at(
                section.sh_offset(LittleEndian).into(),
                section.sh_size(LittleEndian).into(),
            )
            .ok()
    };
    let names = contents(table.get(header.shstrndx(LittleEndian, image).ok()? as usize)?)?;
    let named = |section: &Elf::SectionHeader| {
        Some((names.get(section.sh_name(LittleEndian) as usize..)?, contents(section)?))
    };
    table.iter().map(named).collect()
}

fn slot(argument: roxmltree::Node) -> Option<(u32, Slot)> {
    let slot = match argument.attribute("opencl_access_type")? {
        "0" => Slot::Value {
            bytes: argument.attribute("type_name").and_then(opencl_type).map(ScalarType::bytes),
        },
        _ => Slot::Pointer,
    };
    Some((argument.attribute("index")?.parse().ok()?, slot))
}
