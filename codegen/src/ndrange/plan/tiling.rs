//! Cuts a scan into tiles, and those into waves. No work-group may wait for another, so each wave is
//! a launch, and a tile reads only itself and the tiles of earlier waves.

use serde::Serialize;
use stencl_manifest::{Extent, Side, Size, Waves};

/// How far back a scan reads: columns, rows and layers against its order.
pub type Back = [i32; 3];

/// Bands of rows, each cut into parallelograms that lean back by `skew` columns a row.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Tiling {
    pub tile: [u32; 2],
    pub skew: u32,
    /// The waves from a tile to the next across, down and in the next layer.
    pub weight: [u32; 3],
}

impl Tiling {
    /// Tiles that do not read each other within a layer. Each layer is a wave if it reads an earlier one.
    pub fn apart(tile: [u32; 2], backs: &[Back]) -> Self {
        Self { tile, skew: 0, weight: [0, 0, backs.iter().any(|back| back[2] > 0).into()] }
    }

    /// Whole bands of so many `rows`, each of which is a wave.
    pub fn stacked(rows: u32) -> Self {
        Self { tile: [Size::MAX_SIDE, rows], skew: 0, weight: [0, 1, 0] }
    }

    /// Tiles that follow each other. If the rows of one are computed `together`, each stays a column
    /// behind all that it reads.
    pub fn wavefront(tile: [u32; 2], backs: &[Back], together: bool) -> Self {
        let [columns, rows] = tile;
        let above = backs.iter().filter(|back| back[2] == 0 && back[1] > 0);
        let skews =
            above.map(|&[left, up, _]| ahead(left - i32::from(together)).div_ceil(up as u32));
        let skew = skews.max().unwrap_or(0);
        let lag = 1 + (skew * rows).div_ceil(columns);
        let layer_lags = backs.iter().filter(|back| back[2] > 0).map(|&[left, up, _]| {
            1 + (ahead(left) + skew * rows).div_ceil(columns) + lag * ahead(up).div_ceil(rows)
        });
        Self { tile, skew, weight: [1, lag, layer_lags.max().unwrap_or(0)] }
    }

    /// Whether a wave chooses among the tiles of a layer.
    pub fn is_wavefront(self) -> bool {
        self.weight[0] > 0
    }

    /// The columns by which a band's last row lags behind its first.
    pub fn lean(self) -> u32 {
        self.skew * (self.tile[1] - 1)
    }

    /// Those over `extent`, unless one launch does it all.
    pub fn waves(self, extent: Extent) -> Option<Waves> {
        let extent = Extent { columns: longer(extent.columns, self.lean()), ..extent };
        let tile = [self.tile[0], self.tile[1], 1];
        (self.weight != [0; 3]).then_some(Waves { extent, tile, weight: self.weight })
    }
}

fn ahead(back: i32) -> u32 {
    back.min(0).unsigned_abs()
}

/// A side that is at least `extra` longer.
pub fn longer(side: Side, extra: u32) -> Side {
    match side {
        _ if extra == 0 => side,
        Side::Scaled { offset, divisor, factor } if side.at(1) < side.at(Size::MAX_SIDE) => {
            let steps = extra.div_ceil(factor) + u32::from(offset + 1 < divisor);
            let offset = offset.saturating_add(steps.saturating_mul(divisor));
            Side::Scaled { offset, divisor, factor }
        }
        _ => Side::constant(side.at(1) + extra),
    }
}
