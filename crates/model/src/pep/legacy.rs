//! Spellings that pip once took and today's tools reject.

use std::sync::LazyLock;

use pep440_rs::Version;
use regex::Regex;

/// A pattern, its replacement, and an example before and after. They apply in order, to text without quotes.
pub(super) const FIXUPS: &[(&str, &str, (&str, &str))] = &[
    (r"=([<>])", "$1=", ("=>1.0", ">=1.0")),
    (r"([<>=~])\s+", "$1", (">= 1.7.*", ">=1.7")),
    (r"([\w*.])\s*([<>]|[=!~]=)", "$1,$2", (">=7.2<8", ">=7.2, <8")),
    (r"(\d)(\.?\*|\.[xX]\b)(\.\*|\.[xX]\b)*", "$1.*", ("!=3.0*,==2.x", "==2.*, !=3.0.*")),
    (r"~=([\d.]+)\.\*", "==$1.*", ("~=1.7.*", "==1.7.*")),
    (r"~=(\d+)\s*(,|$)", "==$1.*$2", ("~=3", "==3.*")),
    (r"([<>]=?[^,]*?)\.\*", "$1", (">=3.4.*", ">=3.4")),
    (r"(\d)[.+]\s*(,|$)", "$1$2", (">=3.6.", ">=3.6")),
    (r"(>=?[A-Za-z]+|==dev)\s*(,|$)", "$2", (">dev", "")),
];

/// Mends the punctuation of specifiers. The versions in them may still be illegal.
pub(super) fn mend_specifiers(text: &str) -> String {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let ascii = |pattern: &str| pattern.replace(r"\d", "[0-9]").replace(r"\w", "[:word:]").replace(r"\s", "[ \t]");
        FIXUPS.iter().map(|(pattern, ..)| Regex::new(&ascii(pattern)).expect("the table is tested")).collect()
    });
    let mut text = text.replace(['"', '\''], "");
    for (pattern, (_, replacement, _)) in PATTERNS.iter().zip(FIXUPS) {
        text = pattern.replace_all(&text, *replacement).into_owned();
    }
    text
}

/// A legal version that sorts where setuptools sorted `text`, which starts with a number.
///
/// A serial letter counts as a post-release (`2011k` is `2011.post11`). Any other tail becomes a local label
/// on the longest legal start, and one that speaks of a pre-release makes it one.
pub(super) fn surrogate(text: &str) -> Option<Version> {
    let text = text.to_ascii_lowercase();
    if let [start @ .., letter @ b'd'..=b'z'] = text.as_bytes()
        && start.last().is_some_and(u8::is_ascii_digit)
        && let Ok(version) = format!("{}.post{}", &text[..start.len()], letter - b'a' + 1).parse()
    {
        return Some(version);
    }
    let mut ends = (1..text.len()).rev().filter(|&end| {
        let bytes = text.as_bytes();
        bytes[end - 1].is_ascii_digit() && !bytes[end].is_ascii_digit() && !text[..end].contains('+')
    });
    let (start, tail) = ends.find_map(|end| Some((text[..end].parse::<Version>().ok()?, &text[end..])))?;
    let words: Vec<&str> = tail.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let early = ["dev", "pre", "alpha", "beta", "rc", "snapshot"].iter().any(|word| tail.contains(word));
    let start = if early && !start.any_prerelease() { start.with_dev(Some(0)) } else { start };
    if words.is_empty() { Some(start) } else { format!("{start}+{}", words.join(".")).parse().ok() }
}
