//! The SHA-256 of a stream.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

/// Hashes what is read or written through it.
pub struct Hashed<S> {
    stream: S,
    hasher: Sha256,
    length: u64,
}

impl<S> Hashed<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, hasher: Sha256::new(), length: 0 }
    }

    /// How many bytes have passed.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// The stream, and the hash in hexadecimal digits.
    pub fn finish(self) -> (S, String) {
        (self.stream, hex::encode(self.hasher.finalize()))
    }

    fn note(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
        self.length += bytes.len() as u64;
    }
}

impl<S: Read> Read for Hashed<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer).inspect(|count| self.note(&buffer[..*count]))
    }
}

impl<S: Write> Write for Hashed<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes).inspect(|count| self.note(&bytes[..*count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

pub fn sha256_of_file(path: &Path) -> io::Result<String> {
    let mut hashed = Hashed::new(File::open(path)?);
    io::copy(&mut hashed, &mut io::sink())?;
    Ok(hashed.finish().1)
}

/// Whether `text` is the digits of a SHA-256, and so safe in a path or an address.
pub fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}
