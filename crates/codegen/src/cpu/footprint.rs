//! The stretches of memory that a part's lanes touch in neighbouring accesses.

use std::collections::BTreeMap;

/// Consecutive words that one vector can move.
#[derive(Debug, PartialEq, Eq)]
pub struct Stretch {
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
    pub stretches: Vec<Stretch>,
}

impl Footprint {
    /// `addresses` has each lane's in two unrelated launches. Each lane uses the words at the
    /// positions `words`, counted from its address.
    pub fn new(addresses: &[[i64; 2]], word_bytes: i64, words: &[i64]) -> Self {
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
        let mut stretches: Vec<Stretch> = Vec::new();
        for ((leader, position), users) in used {
            match stretches.last_mut() {
                Some(last)
                    if last.leader == leader && position - last.start < addresses.len() as i64 =>
                {
                    last.users
                        .resize((position - last.start) as usize, Vec::new());
                    last.users.push(users);
                }
                _ => stretches.push(Stretch {
                    leader,
                    start: position,
                    users: vec![users],
                }),
            }
        }
        Self { anchors, stretches }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_of_a_tile_become_one_stretch_each() {
        let address = |lane: i64| [400, 1000].map(|pitch| lane / 2 * pitch + lane % 2 * 8);
        let footprint = Footprint::new(&[0, 1, 2, 3].map(address), 4, &[0, 1]);
        assert_eq!(footprint.anchors, [(0, 0), (0, 2), (2, 0), (2, 2)]);
        let second = Stretch {
            leader: 2,
            start: 0,
            users: [(2, 0), (2, 1), (3, 0), (3, 1)]
                .map(|user| vec![user])
                .into(),
        };
        assert_eq!(footprint.stretches[1..], [second]);
    }
}
