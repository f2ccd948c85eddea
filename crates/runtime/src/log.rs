//! A log of bounded size: the head, the tail, and how much lay between.

use std::collections::VecDeque;
use std::io::{self, Write};

/// The head is written as it comes, so that people can follow a job; the tail waits in memory.
pub(crate) struct Log<W> {
    file: W,
    /// The size of the head, and of the tail.
    part: usize,
    head: usize,
    tail: VecDeque<u8>,
    cut: u64,
}

impl<W: Write> Log<W> {
    pub fn new(file: W, part: usize) -> Self {
        Self { file, part, head: 0, tail: VecDeque::new(), cut: 0 }
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let (head, rest) = bytes.split_at(bytes.len().min(self.part - self.head));
        self.head += head.len();
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(self.part);
        self.tail.drain(..excess);
        self.cut += excess as u64;
        self.file.write_all(head)
    }

    /// The bytes that have come, kept or not.
    pub fn received(&self) -> u64 {
        (self.head + self.tail.len()) as u64 + self.cut
    }

    pub fn finish(mut self) -> io::Result<W> {
        if self.cut > 0 {
            write!(self.file, "\n[{} bytes cut]\n", self.cut)?;
        }
        self.file.write_all(self.tail.make_contiguous())?;
        Ok(self.file)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn keeps_head_and_tail_however_the_bytes_arrive(chunks in vec(vec(any::<u8>(), 0..40), 0..8), part in 1..50usize) {
            let mut log = Log::new(Vec::new(), part);
            chunks.iter().for_each(|chunk| log.write(chunk).unwrap());
            let all = chunks.concat();
            prop_assert_eq!(log.received(), all.len() as u64);
            let expected = match all.len().saturating_sub(2 * part) {
                0 => all,
                cut => [&all[..part], format!("\n[{cut} bytes cut]\n").as_bytes(), &all[part + cut..]].concat(),
            };
            prop_assert_eq!(log.finish().unwrap(), expected);
        }
    }
}
