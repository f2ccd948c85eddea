//! Source that CPython's compiler warns of.

use envbuild_model::Minor;

use super::lexer::{Kind, Lexer, Token};

/// Whether `source` has an invalid escape sequence, `is` beside a literal or a jump within `finally`, and `python` minds.
pub fn compiler_may_warn(source: &str, python: Minor) -> bool {
    let since = |minor| python >= Minor(3, minor);
    let (mut lexer, mut tokens, mut finally) = (Lexer::new(source), Vec::new(), None);
    while since(6)
        && let Some((_, indent)) = lexer.next_line(&mut tokens)
    {
        finally = finally.filter(|outer| indent > *outer).or((tokens[0].text == "finally").then_some(indent));
        let warns = |(index, token): (usize, &Token)| match token.text {
            "is" if since(8) => is_literal(tokens[..index].last()) || starts_with_literal(&tokens[index + 1..]),
            "return" | "break" | "continue" if since(14) => finally.is_some(),
            _ => matches!(token.kind, Kind::Text | Kind::FormatText) && has_invalid_escape(token),
        };
        if tokens.iter().enumerate().any(warns) {
            return true;
        }
    }
    false
}

fn is_literal(token: Option<&Token>) -> bool {
    token.is_some_and(|token| token.kind == Kind::Text || token.text.starts_with(|first: char| first.is_ascii_digit()))
}

fn starts_with_literal(tokens: &[Token]) -> bool {
    let first = tokens.iter().find(|token| !["not", "-", "("].contains(&token.text));
    is_literal(first) || first.is_some_and(|token| token.text == ")")
}

fn has_invalid_escape(string: &Token) -> bool {
    let has = |letter: u8| string.prefix.iter().any(|found| found.eq_ignore_ascii_case(&letter));
    let mut rest = if has(b'r') { &[] } else { string.text.as_bytes() };
    while let Some(at) = memchr::memchr(b'\\', rest) {
        rest = match &rest[at + 1..] {
            [b'4'..=b'7', b'0'..=b'7', b'0'..=b'7', ..] => return true,
            [b'N' | b'u' | b'U', rest @ ..] if !has(b'b') => rest,
            [letter, rest @ ..] if b"\r\n\\'\"abfnrtvx01234567".contains(letter) => rest,
            _ => return true,
        };
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_tells_what_the_compiler_warns_of_from_what_looks_like_it() {
        for (warns, quiet) in [
            (r"a = '\d'", r"a = R'\d'  # '\d'"),
            (r"a = f'{b}\\\.'", r"a = f'{b}\\.\n\x00\0'"),
            (r"a = b'\u1234'", r"a = u'\u1234'"),
            (r"a = '\400'", r"a = '\377'"),
            ("a is not -1", "a is not None"),
            ("'' is a", "'is' in a"),
            ("a is ()", "a is (b or 1)"),
            ("try: a\nfinally:\n  if b:\n    return", "try: a\nfinally:\n  b\nreturn"),
        ] {
            assert_eq!([warns, quiet].map(|text| compiler_may_warn(text, Minor(3, 14))), [true, false], "{warns}");
            assert_eq!(compiler_may_warn(warns, Minor(3, 7)), warns.contains('\\'));
        }
    }
}
