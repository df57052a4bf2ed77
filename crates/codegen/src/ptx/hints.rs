//! Adds to the finished PTX what LLVM cannot spell. None of it changes a result.

use anymetal_ir::SIMD_WIDTH;

use super::Code;

/// Has each wide load bring 256 bytes into the L2 cache. A product walks along the rows of its
/// factors a few bytes at a time, and would otherwise wait for the main memory in every step.
pub(super) fn fetch_ahead(ptx: &str) -> String {
    ["ld.global", "ld.global.nc"]
        .iter()
        .fold(ptx.to_owned(), |ptx, load| {
            ptx.replace(&format!("\t{load}.v"), &format!("\t{load}.L2::256B.v"))
        })
}

impl Code {
    /// The same PTX, for an assembler that is to leave room for 1,024 threads on a multiprocessor.
    /// `None` unless the `registers` that it took without being told are only a few too many.
    pub fn for_more_threads(&self, registers: u32) -> Option<String> {
        const LIMIT: u32 = 64;
        let groups = 1024 / self.threads.next_multiple_of(SIMD_WIDTH);
        let request = format!("\n.minnctapersm {groups}\n.maxntid ");
        (LIMIT + 1..=LIMIT + 8)
            .contains(&registers)
            .then(|| self.ptx.replacen("\n.maxntid ", &request, 1))
    }
}

#[cfg(test)]
mod tests {
    use super::super::Parameters;
    use super::*;

    #[test]
    fn only_code_with_a_few_registers_too_many_is_assembled_again() {
        let code = Code {
            ptx: ".entry kernel()\n.maxntid 100\n{}".to_owned(),
            parameters: Parameters::new([].into_iter()),
            threads: 100,
        };
        let leaner = code.for_more_threads(72).unwrap();
        assert!(leaner.contains("\n.minnctapersm 8\n.maxntid 100\n"));
        assert_eq!([64, 73].map(|it| code.for_more_threads(it)), [None, None]);
    }
}
