//! The values that schedule keys take, and their spelling.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

/// Declares an enum that is spelled as one word.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $name {
            pub(super) fn parse(text: &str) -> Result<Self, String> {
                match text {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(format!("one of {}", [$($word),+].join(", "))),
                }
            }
        }

        impl Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $word,)+ })
            }
        }
    };
}

words! {
    /// The shape of a GPU or CPU kernel.
    Strategy {
        /// A work-item computes one vector of one row, straight from global memory.
        Direct = "direct",
        /// A work-item computes a block row by row, with explicit vectors and row buffers.
        Block = "block",
        /// A work-group keeps a tile of every stage in local memory.
        Local = "local",
        /// A work-item slides down a vector of columns with every stage's rows in registers.
        Slide = "slide",
        /// A work-group takes a tile through layer after layer, with every stage's planes in registers.
        March = "march",
    }
}

words! {
    /// What the compiler may do to float arithmetic.
    Math {
        /// The written order, each operation correctly rounded.
        Exact = "exact",
        /// Operations may be contracted and reordered.
        Fast = "fast",
    }
}

words! {
    /// How the channels of a port lie in device memory.
    Layout {
        /// A buffer for each channel.
        Planar = "planar",
        /// One buffer, with the channels of a pixel side by side.
        Interleaved = "interleaved",
    }
}

words! {
    /// How the rows of a window move through an FPGA's line buffers.
    LineBuffer {
        /// Each row moves on to the next RAM.
        Chained = "chained",
        /// A new row takes the oldest one's RAM, and the mask or else the window's column rotates.
        Circular = "circular",
    }
}

words! {
    /// How much of their work neighbouring pixels share.
    Reuse {
        /// None: each computes its stencil as it was written.
        Off = "off",
        /// What makes the design smaller or faster.
        Auto = "auto",
        /// What leaves the least arithmetic, whatever memory that takes.
        Most = "most",
    }
}

words! {
    /// How images enter and leave an FPGA design.
    InterfaceKind {
        /// They lie in the card's memory.
        Memory = "memory",
        /// They go through stream ports, a vector in each beat.
        Stream = "stream",
    }
}

words! {
    /// What a gather reads its views through.
    Sampler {
        /// Plain loads.
        Buffer = "buffer",
        /// The device's texture units, which with `math = fast` also interpolate.
        Image = "image",
    }
}

/// Work-items across and down a work-group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WorkGroup(pub [u32; 2]);

impl WorkGroup {
    const MAX_ITEMS: u32 = 1024;

    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let (across, down) = text.split_once(['x', 'X', '×']).unwrap_or((text, "1"));
        let side = |side: &str| count(1..=Self::MAX_ITEMS)(side.trim()).ok();
        match side(across).zip(side(down)) {
            Some((across, down)) if across * down <= Self::MAX_ITEMS => Ok(Self([across, down])),
            _ => Err(format!("a size such as 128 or 32x4, of at most {} items", Self::MAX_ITEMS)),
        }
    }
}

impl Display for WorkGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.0[0], self.0[1])
    }
}

/// Reads a whole number within `range`.
pub(super) fn count(range: RangeInclusive<u32>) -> impl Fn(&str) -> Result<u32, String> {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("a whole number from {} to {}", range.start(), range.end()))
    }
}
