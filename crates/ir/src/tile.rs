//! How a SIMD-group holds an 8 × 8 tile: two neighbours of a row in each lane.
//!
//! With lane bits b4 … b0, the row is 4 b4 + 2 b2 + b1 and the first column is 4 b3 + 2 b0.

/// The rows and columns of a tile, and so the terms of each element of a product.
pub const SIDE: u32 = 8;

/// The function of the standard library that defines [`Op::TileProduct`](crate::Op::TileProduct).
pub const PRODUCT_SYMBOL: &str = "__am_element_of_product";

/// Which lane each lane reads a factor from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// The bits that it shares with the reading lane.
    pub shared: u32,
    /// Its other bits.
    pub fixed: u32,
}

impl Source {
    /// The lane that `reader` reads.
    pub fn of(self, reader: u32) -> u32 {
        reader & self.shared | self.fixed
    }
}

/// Where a term's left factor is: in the reader's row, as element `term % 2`.
pub fn left_lane(term: u32) -> Source {
    Source {
        shared: 0b10110,
        fixed: (term & 4) << 1 | (term & 2) >> 1,
    }
}

/// Where a term's right factor is: in the reader's columns.
pub fn right_lane(term: u32) -> Source {
    Source {
        shared: 0b01001,
        fixed: (term & 4) << 2 | (term & 3) << 1,
    }
}
