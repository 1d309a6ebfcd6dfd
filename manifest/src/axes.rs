//! Ports as NumPy's arrays, whose slowest axis comes first.

use crate::{Buffer, Size};

impl Buffer {
    /// The shape of an array that holds this port at `size`. Two channels that are a complex number
    /// have no axis.
    #[doc(hidden)]
    pub fn shape(&self, Size { width, height, layers }: Size) -> Vec<u64> {
        let mut shape = match self.extent.fixed() {
            Some(table) if table.pixels() == 1 && self.count.is_none() => vec![],
            Some(table) if table.height == 1 => vec![width],
            _ if self.extent.is_sequence() => vec![width],
            _ if self.extent.is_volume() => vec![layers, height, width],
            _ => vec![height, width],
        };
        shape.extend(Some(self.channels).filter(|&channels| channels > 1 && !self.values.complex));
        shape.into_iter().map(u64::from).collect()
    }

    /// The columns, rows and layers that an array of `shape` gives this port. The error is the axes
    /// that the port takes.
    #[doc(hidden)]
    pub fn sides(&self, shape: &[u64]) -> Result<[u64; 3], String> {
        let (extent, channels) = (self.extent, u64::from(self.channels));
        let axes = if channels == 1 { Some(shape) } else { shape.strip_suffix(&[channels]) };
        match (axes, extent.fixed()) {
            (Some(&[entries]), _) if extent.is_sequence() => Ok([entries, 1, 1]),
            (Some(&[rows, columns]), _) if !extent.is_sequence() => Ok([columns, rows, 1]),
            (Some(&[layers, rows, columns]), _) if extent.is_volume() => {
                Ok([columns, rows, layers])
            }
            (Some(&[entries]), Some(table)) if entries == table.pixels() as u64 => {
                Ok([table.width.into(), table.height.into(), 1])
            }
            (Some(&[ref outer @ .., columns]), Some(_)) if outer.len() > 1 => {
                Ok([columns, outer.iter().fold(1, |rows, &side| side.saturating_mul(rows)), 1])
            }
            (Some(&[entries]), Some(_)) => Ok([entries, 1, 1]),
            _ => {
                let axes = match extent {
                    _ if extent.is_sequence() => "entries",
                    _ if extent.is_volume() => "layers, rows, columns",
                    _ => "rows, columns",
                };
                let channels = if channels > 1 { format!(", {channels}") } else { String::new() };
                Err(format!("({axes}{channels})"))
            }
        }
    }
}
