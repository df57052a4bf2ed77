//! Groups the words that a part's lanes touch into contiguous segments, as a GPU coalesces a warp's
//! accesses.
//!
//! The grouping is a guess, made by running the index arithmetic on made-up inputs. Unless it can
//! then be proved, the emitted code tests it. For `x[i / 4 * n + i % 4]` and eight lanes:
//!
//! ```text
//! lanes 0 to 3: 0, 1, 2 and 3 words after lane 0's address   one segment
//! lanes 4 to 7: 0, 1, 2 and 3 words after lane 4's address   another
//! ```

use std::collections::BTreeMap;

use anymetal_ir::Type;

use super::lane_offsets::LaneOffsets;

/// Accesses that move as segments.
#[derive(Debug)]
pub struct Coalesced {
    pub words: Words,
    /// One for each part.
    pub footprints: Vec<Footprint>,
    /// Present if they are proved to be constant and to match the footprints.
    pub proved_offsets: Option<LaneOffsets>,
}

/// One lane's accesses, cut into the words of 32, 16 or 8 bits that shuffles move.
#[derive(Debug)]
pub struct Words {
    pub ty: Type,
    /// The type of the accesses, as an integer.
    pub member: Type,
    /// The positions of the words that are used, counted from the first access.
    pub positions: Vec<i64>,
    /// For each access, the index of its first word, and its first bit there.
    pub places: Vec<(usize, u64)>,
}

impl Words {
    /// `None` unless the words lie within the accesses' extent and, for stores, are written whole.
    pub(super) fn new(member: Type, distances: &[u64], is_store: bool) -> Option<Self> {
        let bytes = member.bytes();
        let extent = distances.last()? + bytes;
        if member == Type::BOOL
            || bytes > 8
            || distances.iter().any(|distance| distance % bytes != 0)
        {
            return None;
        }
        let with_size = |size: u64| {
            let mut positions: Vec<i64> = (distances.iter())
                .flat_map(|distance| distance / size..(distance + bytes).div_ceil(size))
                .map(|position| position as i64)
                .collect();
            positions.dedup();
            let is_covered = positions.len() as u64 * size == distances.len() as u64 * bytes;
            let place = |distance: &u64| {
                let index =
                    positions.partition_point(|&position| position < (distance / size) as i64);
                (index, distance % size * 8)
            };
            (extent.is_multiple_of(size) && (is_covered || !is_store)).then(|| Self {
                ty: Type::int_of_bytes(size),
                member,
                places: distances.iter().map(place).collect(),
                positions: positions.clone(),
            })
        };
        let as_bytes = || with_size(1).filter(|_| !is_store);
        with_size(4).or_else(|| with_size(2)).or_else(as_bytes)
    }
}

/// Consecutive words that one vector can move.
#[derive(Debug, PartialEq, Eq)]
pub struct Segment {
    /// The lane from whose address it is measured.
    pub leader: u32,
    /// Where it starts, in words.
    pub start: i64,
    /// For each of its words, the lanes that use it, and which of their words it is.
    pub users: Vec<Vec<(u32, usize)>>,
}

/// A guess at how the addresses of the lanes are related.
#[derive(Debug)]
pub struct Footprint {
    /// For each lane, an earlier lane or itself, and the distance in words from that one's address.
    pub anchors: Vec<(u32, i64)>,
    pub segments: Vec<Segment>,
    /// The lanes among which shuffles move words. If that is half of them, the segments of the
    /// second half follow those of the first, and their users count from that half's first lane.
    pub span: u32,
}

impl Footprint {
    /// `addresses` has each lane's in two unrelated launches. Each lane uses the words at the
    /// positions `words`, counted from its address.
    pub(super) fn new(addresses: &[[i64; 2]], word_bytes: i64, words: &[i64]) -> Self {
        let anchor = |own: &[i64; 2]| {
            let related = addresses.iter().zip(0..).find_map(|(other, lane)| {
                let [distance, again] =
                    [0, 1].map(|launch| own[launch].wrapping_sub(other[launch]));
                let is_near = distance.unsigned_abs() < 1 << 24;
                (distance == again && is_near && distance % word_bytes == 0)
                    .then_some((lane, distance / word_bytes))
            });
            related.expect("a lane is related to itself")
        };
        let anchors: Vec<(u32, i64)> = addresses.iter().map(anchor).collect();

        let mut used: BTreeMap<(u32, i64), Vec<(u32, usize)>> = BTreeMap::new();
        for (&(leader, distance), lane) in anchors.iter().zip(0..) {
            for (index, word) in words.iter().enumerate() {
                used.entry((leader, distance + word))
                    .or_default()
                    .push((lane, index));
            }
        }
        let mut segments: Vec<Segment> = Vec::new();
        for ((leader, position), users) in used {
            match segments.last_mut() {
                Some(last)
                    if last.leader == leader && position - last.start < addresses.len() as i64 =>
                {
                    last.users
                        .resize((position - last.start) as usize, Vec::new());
                    last.users.push(users);
                }
                _ => segments.push(Segment {
                    leader,
                    start: position,
                    users: vec![users],
                }),
            }
        }
        Self {
            anchors,
            segments,
            span: addresses.len() as u32,
        }
    }

    /// The same as two halves, if they are alike. Where a shuffle across halves is slow, moves of
    /// half a vector then do that part of the work.
    pub(super) fn in_halves(
        addresses: &[[i64; 2]],
        word_bytes: i64,
        words: &[i64],
    ) -> Option<Self> {
        let (low, high) = addresses.split_at(addresses.len() / 2);
        let [mut both, high] = [low, high].map(|half| Self::new(half, word_bytes, words));
        let span = both.span;
        if both.segments != high.segments {
            return None;
        }
        (both.anchors).extend(
            high.anchors
                .iter()
                .map(|&(leader, words)| (leader + span, words)),
        );
        both.segments
            .extend(high.segments.into_iter().map(|segment| Segment {
                leader: segment.leader + span,
                ..segment
            }));
        Some(both)
    }

    /// Whether lanes with these offsets are all where it has them.
    pub(super) fn fits(&self, offsets: &[i64], word_bytes: i64) -> bool {
        let is_there = |(&(leader, words), offset): (&(u32, i64), &i64)| {
            offset.wrapping_sub(offsets[leader as usize]) == words * word_bytes
        };
        self.anchors.iter().zip(offsets).all(is_there)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_a_tile_become_one_segment_each() {
        let address = |lane: i64| [400, 1000].map(|pitch| lane / 2 * pitch + lane % 2 * 8);
        let footprint = Footprint::new(&[0, 1, 2, 3].map(address), 4, &[0, 1]);
        assert_eq!(footprint.anchors, [(0, 0), (0, 2), (2, 0), (2, 2)]);
        let second = Segment {
            leader: 2,
            start: 0,
            users: [(2, 0), (2, 1), (3, 0), (3, 1)]
                .map(|user| vec![user])
                .into(),
        };
        assert_eq!(footprint.segments[1..], [second]);
    }
}
