//! Python source as logical lines of tokens. It accepts anything, and passes over comments and strings quickly.

use memchr::{memchr, memchr_iter, memchr2, memchr3};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A name, a keyword or a number.
    Word,
    Text,
    FormatText,
    Sign,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    /// A string has its quotes and not its prefix, so it never equals a word.
    pub text: &'a str,
    /// The letters before a string.
    pub prefix: &'a [u8],
}

impl<'a> Token<'a> {
    /// What stands between a string's quotes.
    pub fn content(&self) -> Option<&'a str> {
        (self.kind == Kind::Text).then(|| self.text.trim_matches(['"', '\'']))
    }
}

pub struct Lexer<'a> {
    source: &'a str,
    at: usize,
    /// The offset up to which lines are counted, and the line there.
    counted: (usize, u32),
}

fn in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, at: 0, counted: (0, 1) }
    }

    /// Puts the next logical line into `tokens`, and gives its number and its indentation.
    pub fn next_line(&mut self, tokens: &mut Vec<Token<'a>>) -> Option<(u32, usize)> {
        let bytes = self.source.as_bytes();
        let (mut line_start, mut first, mut depth) = (self.at, self.at, 0_usize);
        tokens.clear();
        while self.at < bytes.len() {
            let (begun, byte) = (self.at, bytes[self.at]);
            let mut start = begun;
            self.at += 1;
            let mut kind = Kind::Sign;
            match byte {
                b'\n' if tokens.is_empty() => {
                    line_start = self.at;
                    continue;
                }
                b'\n' if depth == 0 => break,
                b' ' | b'\t' | b'\n' | b'\r' | b'\x0c' => continue,
                b'\\' => {
                    self.at += usize::from(bytes.get(self.at) == Some(&b'\n'));
                    continue;
                }
                b'#' => {
                    self.at = memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |length| start + length);
                    continue;
                }
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                b'"' | b'\'' => (kind, self.at) = (Kind::Text, string_end(bytes, start)),
                _ if in_word(byte) => {
                    while self.at < bytes.len() && in_word(bytes[self.at]) {
                        self.at += 1;
                    }
                    kind = Kind::Word;
                    let prefix = &bytes[start..self.at];
                    if matches!(bytes.get(self.at), Some(b'"' | b'\''))
                        && prefix.iter().all(|c| b"rbufRBUF".contains(c))
                    {
                        kind = if prefix.iter().any(|c| b"fF".contains(c)) { Kind::FormatText } else { Kind::Text };
                        (start, self.at) = (self.at, string_end(bytes, self.at));
                    }
                }
                _ => {
                    self.at += usize::from(matches!(
                        (byte, bytes.get(self.at)),
                        (b':' | b'=', Some(b'=')) | (b'-', Some(b'>'))
                    ))
                }
            }
            if tokens.is_empty() {
                first = start;
            }
            tokens.push(Token { kind, text: &self.source[start..self.at], prefix: &bytes[begun..start] });
        }
        tokens.first()?;
        self.counted = (first, self.counted.1 + memchr_iter(b'\n', &bytes[self.counted.0..first]).count() as u32);
        let indent = bytes[line_start..]
            .iter()
            .map_while(|byte| [(b' ', 1), (b'\t', 8)].iter().find(|(blank, _)| blank == byte));
        Some((self.counted.1, indent.map(|(_, width)| width).sum()))
    }
}

/// The offset after the string whose quote is at `start`. A short string ends with its line at the latest.
fn string_end(bytes: &[u8], start: usize) -> usize {
    let quote = bytes[start];
    let is_long = bytes[start..].starts_with(&[quote; 3]);
    let mut at = start + if is_long { 3 } else { 1 };
    while let Some(rest) = bytes.get(at..) {
        let found = if is_long { memchr2(quote, b'\\', rest) } else { memchr3(quote, b'\\', b'\n', rest) };
        let Some(offset) = found else { break };
        at += offset;
        match bytes[at] {
            b'\\' => at += 2,
            b'\n' => return at,
            _ if !is_long => return at + 1,
            _ if bytes[at..].starts_with(&[quote; 3]) => return at + 3,
            _ => at += 1,
        }
    }
    bytes.len()
}
