//! Writes the changes in a staging copy back to the memory that it was made from.

/// Writes the bytes of `after` that differ from `before` to `target`. No other byte of the target
/// is touched, so what another thread writes there, at any moment, survives.
///
/// # Safety
///
/// The target is valid for writes, and as long as each of the slices.
pub unsafe fn write_changes(target: *mut u8, before: &[u8], after: &[u8]) {
    const BLOCK: usize = 64;
    let mut unchanged = 0;
    let blocks = before.chunks(BLOCK).zip(after.chunks(BLOCK)).enumerate();
    for (block, (before, after)) in blocks.filter(|(_, (before, after))| before != after) {
        for (index, (old, &new)) in before.iter().zip(after).enumerate() {
            // A branch would be mispredicted often, so an unchanged byte is stored to a dummy
            // instead.
            let place = std::hint::select_unpredictable(
                *old == new,
                &raw mut unchanged,
                target.wrapping_add(block * BLOCK + index),
            );
            // SAFETY: it is a local, or a byte within the target.
            unsafe { place.write(new) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_keeps_the_bytes_that_it_changed() {
        for length in [0, 1, 63, 64, 65, 200] {
            let bytes = |value: fn(usize) -> u8| (0..length).map(value).collect::<Vec<_>>();
            let after = bytes(|index| u8::from(index % 3 == 0));
            let mut target = bytes(|index| 2 * u8::from(index % 3 == 1));
            // SAFETY: all three have the same length.
            unsafe { write_changes(target.as_mut_ptr(), &vec![0; length], &after) };
            assert_eq!(target, bytes(|index| [1, 2, 0][index % 3]));
        }
    }
}
