//! bzip2 on every core. Interpreters before 3.8 come only in this format, and decoding is most of their cost.
//!
//! Blocks are independent, but start at any bit and are found only by their magic number.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use bzip2::bufread::{BzDecoder, MultiBzDecoder};
use envbuild_store::parallel;
use memchr::memmem;

const BLOCK: u64 = 0x3141_5926_5359;
const END: u64 = 0x1772_4538_5090;
/// No block is longer than this many bits.
const LONGEST: u64 = 16 << 20;
const WINDOW: u64 = 1 << 18;

/// The decoded content of a bzip2 file.
pub fn bunzip(file: File) -> io::Result<Box<dyn Read>> {
    let blocks = blocks(&file)?;
    if blocks.len() < 2 {
        return Ok(Box::new(serially(file)));
    }
    let (file, cores) = (Arc::new(file), parallel::cores());
    let start = |worker| {
        let share: Vec<_> = blocks.iter().copied().skip(worker).step_by(cores).collect();
        let (file, (sender, receiver)) = (Arc::clone(&file), sync_channel(2));
        std::thread::spawn(move || share.into_iter().all(|block| sender.send(decode(&file, block)).is_ok()));
        receiver
    };
    let workers = (0..cores).map(start).collect();
    Ok(Box::new(Decoded { file, workers, turns: 0..blocks.len(), current: Box::new(io::empty()), delivered: 0 }))
}

fn serially(file: impl Read) -> impl Read {
    MultiBzDecoder::new(BufReader::with_capacity(1 << 16, file))
}

struct Decoded {
    file: Arc<File>,
    workers: Vec<Receiver<io::Result<Vec<u8>>>>,
    turns: std::ops::Range<usize>,
    current: Box<dyn Read>,
    delivered: u64,
}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.current.read(buffer)?;
            self.delivered += count as u64;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let Some(turn) = self.turns.next() else { return Ok(0) };
            if let Ok(Ok(block)) = self.workers[turn % self.workers.len()].recv() {
                self.current = Box::new(Cursor::new(block));
            } else {
                // The magic number occurred by chance, or the file is damaged. One decoder can tell which.
                self.turns = 0..0;
                self.current = Box::new(serially(Arc::clone(&self.file)));
                io::copy(&mut self.current.by_ref().take(self.delivered), &mut io::sink())?;
            }
        }
    }
}

/// The first bit of each block, and the bit after its last.
fn blocks(file: &File) -> io::Result<Vec<(u64, u64)>> {
    let (size, mut marks) = (file.metadata()?.len(), Vec::new());
    for start in (0..size).step_by(WINDOW as usize) {
        let mut window = vec![0; (size - start).min(WINDOW + 7) as usize];
        file.read_exact_at(&mut window, start)?;
        for (magic, shift) in [BLOCK, END].into_iter().flat_map(|magic| (0..8).map(move |shift| (magic, shift))) {
            let whole_bytes = (magic << (16 - shift)).to_be_bytes();
            for at in memmem::find_iter(&window[1..], &whole_bytes[1..6]) {
                if word(&window, at).is_some_and(|word| (word << shift) >> 16 == magic) {
                    marks.push(((start + at as u64) * 8 + shift, magic));
                }
            }
        }
    }
    marks.sort_unstable();
    marks.dedup();
    let ends = marks.iter().skip(1).map(|(bit, _)| *bit).chain([size * 8]);
    Ok(marks.iter().zip(ends).filter(|((_, magic), _)| *magic == BLOCK).map(|((bit, _), end)| (*bit, end)).collect())
}

fn word(bytes: &[u8], at: usize) -> Option<u64> {
    bytes.get(at..)?.first_chunk().copied().map(u64::from_be_bytes)
}

/// Decodes one block by making a whole stream of it.
fn decode(file: &File, (start, end): (u64, u64)) -> io::Result<Vec<u8>> {
    let bits = end - start;
    if !(80..LONGEST).contains(&bits) {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut raw = vec![0; (end.div_ceil(8) - start / 8) as usize];
    file.read_exact_at(&mut raw, start / 8)?;
    raw.extend([0; 16]);
    let mut stream = b"BZh9".to_vec();
    for word in (0..).step_by(7).map_while(|at| word(&raw, at)) {
        stream.extend_from_slice(&(word << (start % 8)).to_be_bytes()[..7]);
    }
    // A stream of one block ends with that block's own checksum.
    let checksum = word(&stream, 10).unwrap_or_default() >> 32;
    let (whole, spare) = (4 + (bits / 8) as usize, bits % 8);
    let last_bits = stream[whole] & !(0xff >> spare);
    let trailer = (u128::from(last_bits) << 120) | (((u128::from(END) << 32) | u128::from(checksum)) << (48 - spare));
    stream.truncate(whole);
    stream.extend(trailer.to_be_bytes());
    let mut decoded = Vec::with_capacity(1 << 20);
    BzDecoder::new(&stream[..]).read_to_end(&mut decoded)?;
    Ok(decoded)
}

#[cfg(test)]
mod tests {
    use std::io::{Seek, Write};

    use super::*;
    use crate::archive::testing::bzip;

    fn file_of(bytes: &[u8]) -> File {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).and_then(|()| file.rewind()).unwrap();
        file
    }

    #[test]
    fn every_block_decodes_alone_and_a_cut_file_is_an_error() {
        let text: Vec<u8> = (0..90_000_u64).flat_map(|n| format!("{}\n", n * n * 7919).into_bytes()).collect();
        let packed = [bzip(&text), bzip(&text[..1000])].concat();
        let (file, expected) = (file_of(&packed), [&text[..], &text[..1000]].concat());
        let found = blocks(&file).unwrap();
        assert!(found.len() > 8);
        assert!(found.into_iter().flat_map(|block| decode(&file, block).unwrap()).eq(expected.iter().copied()));
        let mut decoded = Vec::new();
        bunzip(file).unwrap().read_to_end(&mut decoded).unwrap();
        assert!(decoded == expected);
        assert!(bunzip(file_of(&packed[..packed.len() / 2])).unwrap().read_to_end(&mut decoded).is_err());
    }
}
