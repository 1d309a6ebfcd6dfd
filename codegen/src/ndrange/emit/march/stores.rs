//! How a march's results go to global memory.

use serde::Serialize;

use super::kernel::MarchKernel;
use crate::ir::ImageId;
use crate::ndrange::emit::place::{Place, term};
use crate::ndrange::emit::vectors::Access;
use crate::ndrange::plan::LOCAL_BYTES;
use crate::opencl::storage_type;

/// Those of one stage.
#[derive(Default, Serialize)]
pub(super) struct Stores {
    direct: Vec<Direct>,
    staged: Vec<Staged>,
}

/// A row of a patch that its work-item stores.
#[derive(Serialize)]
struct Direct {
    /// The rounds in which it does, if not in all.
    rounds: Option<&'static str>,
    array: String,
    line: String,
    /// The vectors, or else the position of column `i` among other channels.
    accesses: Vec<Access>,
    column: Option<String>,
}

/// A row of several channels that goes through local memory, so that a warp stores whole cache lines.
#[derive(Serialize)]
struct Staged {
    rounds: Option<&'static str>,
    ty: String,
    /// The array of each channel.
    arrays: Vec<String>,
    line: String,
    /// Where it lies in local memory, in 64-bit words.
    start: u32,
}

impl Stores {
    /// Those of these images, each in its array. They may add to the `words` of local memory.
    pub(super) fn new(
        kernel: &MarchKernel<'_>,
        results: &[(ImageId, &str)],
        words: &mut u32,
    ) -> Self {
        let mut stores = Self::default();
        for &(image, array) in results {
            let [place, port] = kernel.places_of(image);
            let usual = place.map(|place| (place, port.map(|_| "!is_last_round")));
            for (place, rounds) in
                usual.into_iter().chain(port.map(|it| (it, Some("is_last_round"))))
            {
                stores.add(kernel, (image, array), (place, rounds), words);
            }
        }
        stores
    }

    fn add(
        &mut self,
        kernel: &MarchKernel<'_>,
        (image, array): (ImageId, &str),
        (place, rounds): (&Place, Option<&'static str>),
        words: &mut u32,
    ) {
        let (march, ty) = (kernel.march, kernel.context.graph[image].ty);
        let (line, array, channels) = (place.line(&term("y")), array.to_owned(), place.channels);
        let more = (march.held()[0] * channels * ty.bytes() as u32).div_ceil(8);
        // The barriers of an exchange keep one step's row apart from the next.
        let can_stage = channels > 1 && !march.is_volume() && march.chain.is_shared;
        let is_known = |staged: &Staged| staged.line == line;
        if can_stage && !self.staged.iter().any(is_known) && 8 * (*words + more) <= LOCAL_BYTES {
            let (ty, arrays) = (storage_type(ty, 1), vec![String::new(); channels as usize]);
            self.staged.push(Staged { rounds, ty, arrays, line: line.clone(), start: *words });
            *words += more;
        }
        if let Some(staged) = self.staged.iter_mut().find(|staged| is_known(staged)) {
            staged.arrays[place.channel as usize] = array;
            return;
        }
        let column = (channels > 1).then(|| place.column(&kernel.position(0, 0)));
        let accesses = kernel.accesses(image, "x0", 0);
        self.direct.push(Direct { rounds, array, line, accesses, column });
    }
}
