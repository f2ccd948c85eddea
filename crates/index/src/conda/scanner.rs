//! Cutting `repodata.json` into its records as it streams by, in constant memory.

use std::io::{self, Read};
use std::ops::Range;

use serde::de::IgnoredAny;

const CHUNK: usize = 1 << 20;
/// Longer than any record, and than the list of removed files.
const LONGEST_VALUE: usize = 64 << 20;

/// Calls `found` with the file name and the JSON text of every record. Returns the text of `info`.
pub fn records(source: impl Read, mut found: impl FnMut(&str, &[u8]) -> io::Result<()>) -> io::Result<Vec<u8>> {
    let mut info = Vec::new();
    Scanner { source, buffer: Vec::new(), at: 0 }.object(|scanner, section| match section {
        "packages" | "packages.conda" => scanner.object(|scanner, file| {
            let record = scanner.value()?;
            found(file, &scanner.buffer[record])
        }),
        "info" => scanner.value().map(|value| info = scanner.buffer[value].to_vec()),
        _ => scanner.value().map(drop),
    })?;
    Ok(info)
}

struct Scanner<R> {
    source: R,
    buffer: Vec<u8>,
    at: usize,
}

impl<R: Read> Scanner<R> {
    /// Calls `member` with each key, which must then consume the value.
    fn object(&mut self, mut member: impl FnMut(&mut Self, &str) -> io::Result<()>) -> io::Result<()> {
        self.expect(b'{')?;
        while !self.skip(b'}')? {
            let key = self.value()?;
            let key: String = serde_json::from_slice(&self.buffer[key])?;
            self.expect(b':')?;
            member(self, &key)?;
            self.skip(b',')?;
        }
        Ok(())
    }

    fn value(&mut self) -> io::Result<Range<usize>> {
        loop {
            let rest = &self.buffer[self.at..];
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
            match values.next() {
                // A number that reaches the end of the buffer may go on.
                Some(Ok(_)) if values.byte_offset() < rest.len() => {
                    let start = self.at;
                    self.at += values.byte_offset();
                    return Ok(start..self.at);
                }
                Some(Err(error)) if !error.is_eof() && rest.len() > CHUNK => return Err(error.into()),
                _ => self.refill()?,
            }
        }
    }

    /// Consumes white space, and then `wanted` if it comes next.
    fn skip(&mut self, wanted: u8) -> io::Result<bool> {
        loop {
            match self.buffer.get(self.at) {
                None => self.refill()?,
                Some(byte) if byte.is_ascii_whitespace() => self.at += 1,
                Some(&byte) => {
                    self.at += usize::from(byte == wanted);
                    return Ok(byte == wanted);
                }
            }
        }
    }

    fn expect(&mut self, wanted: u8) -> io::Result<()> {
        self.skip(wanted)?.then_some(()).ok_or_else(|| io::Error::other("it is not a JSON index of packages"))
    }

    fn refill(&mut self) -> io::Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.at));
        let held = self.buffer.len();
        if held > LONGEST_VALUE {
            return Err(io::Error::other(format!("it has a value of more than {} MiB", LONGEST_VALUE >> 20)));
        }
        match self.source.by_ref().take(CHUNK.max(held) as u64).read_to_end(&mut self.buffer)? {
            0 => Err(io::Error::other("it is cut short or is not JSON")),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, Value, json};

    use super::*;

    #[test]
    fn records_survive_any_layout_and_chunk_boundaries() {
        let record = |n: usize| (format!("p-{n}-0.conda"), json!({"text": "}\"{\\".repeat(n % 700), "size": n}));
        let packages: Map<String, Value> = (0..1200).map(record).collect();
        let index = json!({"info": {"packages": 1}, "packages": {}, "packages.conda": packages, "version": 1});
        for text in [index.to_string(), format!("{index:#}")] {
            let mut found = Map::new();
            let keep = |file: &str, record: &[u8]| {
                found.insert(file.to_owned(), serde_json::from_slice(record)?);
                Ok(())
            };
            records(text.as_bytes(), keep).unwrap();
            assert!(text.len() > 2 * CHUNK && found == packages);
        }
        assert!(records(&br#"{"packages": {"a": {"#[..], |_, _| Ok(())).is_err());
    }
}
