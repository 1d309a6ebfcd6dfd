//! A set of pixels that can be searched around a point in constant time.

/// The pixels within a radius but, as in OpenCV, not the rightmost or the lowest.
pub(super) struct Disc {
    radius: i32,
    /// For each row from the top, a bit for each pixel from the left.
    rows: Vec<u32>,
}

impl Disc {
    pub fn new(radius: i32) -> Self {
        let row = |dy: i32| {
            let near = (-radius..radius).filter(|dx| dx * dx + dy * dy <= radius * radius);
            near.map(|dx| 1 << (dx + radius)).sum::<u32>()
        };
        Self { radius, rows: (-radius..radius).map(row).collect() }
    }
}

/// A bit for each pixel. Those outside are clear.
pub(super) struct Bitmap {
    /// The bytes in a row.
    pitch: usize,
    bytes: Vec<u8>,
}

impl Bitmap {
    pub fn new(width: usize, height: usize) -> Self {
        let pitch = width.div_ceil(8) + size_of::<u32>();
        Self { pitch, bytes: vec![0; pitch * height] }
    }

    pub fn flip(&mut self, [x, y]: [i32; 2]) {
        self.bytes[y as usize * self.pitch + x as usize / 8] ^= 1 << (x % 8);
    }

    pub fn is_set(&self, at: [i32; 2]) -> bool {
        self.run_from(at) & 1 == 1
    }

    /// The bits of at least 25 pixels of a row.
    fn run_from(&self, [x, y]: [i32; 2]) -> u32 {
        let row = self.bytes.get(y as usize * self.pitch..).and_then(|rest| rest.get(..self.pitch));
        let bytes = row.and_then(|row| row.get(x as usize / 8..)?.first_chunk());
        bytes.map_or(0, |&bytes| u32::from_le_bytes(bytes) >> (x % 8))
    }

    /// The first pixel that is set, in row order. Extrema are too far from the edges for a disc to cross one.
    pub fn first_in(&self, disc: &Disc, centre: [i32; 2]) -> Option<[i32; 2]> {
        let [left, top] = centre.map(|at| at - disc.radius);
        (top..).zip(&disc.rows).find_map(|(y, within)| {
            let found = self.run_from([left, y]) & within;
            (found != 0).then(|| [left + found.trailing_zeros() as i32, y])
        })
    }
}
