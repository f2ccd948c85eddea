//! Syntax that only some versions of Python accept.

use envbuild_model::Minor;

use super::lexer::{Kind, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Since(Minor),
    Until(Minor),
}

pub type Feature = (Limit, &'static str);

const PYTHON_2: Limit = Limit::Until(Minor(2, 7));

const fn since(minor: u8) -> Limit {
    Limit::Since(Minor(3, minor))
}

fn text<'a>(tokens: &[Token<'a>], index: usize) -> &'a str {
    tokens.get(index).map_or("", |token| token.text)
}

/// What a logical line shows by the way it starts. `previous` is the first word of the line before.
pub fn of_statement(tokens: &[Token], previous: &str) -> Option<Feature> {
    let second = tokens.get(1)?;
    let is_operand = second.kind != Kind::Sign && !["if", "in", "is", "or", "and", "not"].contains(&second.text);
    Some(match (tokens[0].text, second.text, text(tokens, 2)) {
        ("print", ..) if is_operand => (PYTHON_2, "the print statement"),
        ("exec", ..) if is_operand => (PYTHON_2, "the exec statement"),
        ("raise", _, ",") => (PYTHON_2, "`raise Error, message`"),
        // From 3.14 a second class may stand there, and classes are capitalised.
        ("except", _, ",") if text(tokens, 3).starts_with(char::is_lowercase) && text(tokens, 4) == ":" => {
            (PYTHON_2, "`except Error, name`")
        }
        ("nonlocal", ..) if is_operand => (since(0), "`nonlocal`"),
        ("from", "__future__", _) if tokens.iter().any(|token| token.text == "annotations") => {
            (since(7), "`from __future__ import annotations`")
        }
        ("case", ..) if previous == "match" && tokens.last()?.text == ":" => (since(10), "the match statement"),
        ("except", "*", _) => (since(11), "`except*`"),
        ("type", _, "=" | "[") if is_operand => (since(12), "the type statement"),
        ("def" | "class", _, "[") => (since(12), "a list of type parameters"),
        _ => return None,
    })
}

/// What the token at `index` shows, wherever it stands.
pub fn of_token(tokens: &[Token], index: usize) -> Option<Feature> {
    Some(match (tokens[index].kind, tokens[index].text.as_bytes()) {
        (Kind::FormatText, _) => (since(6), "an f-string"),
        (_, b"->") => (since(0), "an annotation"),
        (_, b":=") => (since(8), "`:=`"),
        (_, b"yield") if text(tokens, index + 1) == "from" => (since(3), "`yield from`"),
        (_, b"/") if matches!(text(tokens, index + 1), "," | ")") => (since(8), "a positional-only parameter"),
        (_, b"async") => match text(tokens, index + 1) {
            "def" | "for" | "with" => (since(5), "`async def`"),
            "=" | "," | ")" | "." | ":" | "(" | "import" => (Limit::Until(Minor(3, 6)), "`async` as a name"),
            _ => return None,
        },
        _ => return None,
    })
}

/// What a line shows whose annotations are evaluated on import.
pub fn of_annotations(tokens: &[Token]) -> Option<Feature> {
    let is_variable = tokens[0].kind == Kind::Word && text(tokens, 1) == ":";
    let annotated = tokens
        .split(|token| is_variable && token.text == "=")
        .next()
        .filter(|_| is_variable || tokens[0].text == "def")?;
    let union = annotated.windows(2).any(|pair| pair[0].text == "|" && pair[1].text == "None");
    let generic = annotated.windows(3).any(|three| {
        matches!(
            (three[0].text, three[1].text, three[2].text),
            (":" | "->" | "[", "list" | "dict" | "tuple" | "set", "[")
        )
    });
    union
        .then_some((since(10), "`X | None` in an annotation"))
        .or(generic.then_some((since(9), "`list[X]` in an annotation")))
}
