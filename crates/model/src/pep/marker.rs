//! Environment markers, evaluated for CPython on x86-64 Linux.
//!
//! pep508_rs judges each comparison. `and` and `or` are read here, since its decision diagrams can grow
//! exponentially and it drops `python_version in "…"`.

use pep508_rs::{ExtraName, MarkerEnvironment, MarkerEnvironmentBuilder, MarkerTree};

use super::{Name, has_huge_number};

const MAX_DEPTH: usize = 32;

/// An interpreter, and the extras that were asked for.
pub(super) struct Setting {
    environment: MarkerEnvironment,
    minor: String,
    extras: Vec<ExtraName>,
}

impl Setting {
    pub(super) fn new(python: &[u64], extras: &[Name]) -> Self {
        let part = |index: usize| python.get(index).copied().unwrap_or(0);
        let minor = format!("{}.{}", part(0), part(1));
        let full = format!("{minor}.{}", part(2));
        let environment = MarkerEnvironmentBuilder {
            implementation_name: "cpython",
            implementation_version: &full,
            os_name: "posix",
            platform_machine: "x86_64",
            platform_python_implementation: "CPython",
            platform_release: "6.1.0",
            platform_system: "Linux",
            platform_version: "",
            python_full_version: &full,
            python_version: &minor,
            sys_platform: if part(0) == 2 { "linux2" } else { "linux" },
        };
        let environment = environment.try_into().expect("three numbers are a version");
        Self { environment, minor, extras: extras.iter().filter_map(|extra| extra.as_str().parse().ok()).collect() }
    }

    /// Whether `marker` holds, or nothing if it is not a marker.
    pub(super) fn evaluate(&self, marker: &str) -> Option<bool> {
        if !marker.is_ascii() || has_huge_number(marker) {
            return None;
        }
        let mut rest = marker;
        let holds = self.any(&mut rest, 0)?;
        rest.trim().is_empty().then_some(holds)
    }

    fn any(&self, rest: &mut &str, depth: usize) -> Option<bool> {
        let mut holds = self.all(rest, depth)?;
        while take(rest, "or") {
            holds |= self.all(rest, depth)?;
        }
        Some(holds)
    }

    fn all(&self, rest: &mut &str, depth: usize) -> Option<bool> {
        let mut holds = self.term(rest, depth)?;
        while take(rest, "and") {
            holds &= self.term(rest, depth)?;
        }
        Some(holds)
    }

    fn term(&self, rest: &mut &str, depth: usize) -> Option<bool> {
        if depth < MAX_DEPTH && take(rest, "(") {
            let holds = self.any(rest, depth + 1)?;
            return take(rest, ")").then_some(holds);
        }
        let left = operand(rest)?;
        let negated = take(rest, "not");
        let operator = ["in", "===", "==", "!=", "<=", ">=", "~=", "<", ">"].into_iter().find(|op| take(rest, op))?;
        let right = operand(rest)?;
        if negated && operator != "in" {
            return None;
        }
        Some(self.compare(left, operator, right)? != negated)
    }

    fn compare(&self, left: &str, operator: &str, right: &str) -> Option<bool> {
        match (left, operator, right) {
            ("python_version", "in", list) => Some(list.contains(&self.minor)),
            (part, "in", "python_version") => Some(self.minor.contains(part.trim_matches(['"', '\'']))),
            ("extra", "in", list) => Some(self.extras.iter().any(|extra| list.contains(extra.as_ref()))),
            ("extra", "==", "''" | "\"\"") => Some(true),
            _ => {
                let operator = if operator == "===" { "==" } else { operator };
                let tree: MarkerTree = format!("{left} {operator} {right}").parse().ok()?;
                Some(tree.evaluate(&self.environment, &self.extras))
            }
        }
    }
}

fn take(rest: &mut &str, token: &str) -> bool {
    rest.trim_start().strip_prefix(token).map(|after| *rest = after).is_some()
}

/// A variable, or a string with its quotes.
fn operand<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let text = rest.trim_start();
    let end = match text.chars().next()? {
        quote @ ('"' | '\'') => text[1..].find(quote)? + 2,
        _ => text.find(|c: char| !c.is_ascii_alphabetic() && c != '_' && c != '.').unwrap_or(text.len()),
    };
    *rest = &text[end..];
    (end > 0).then(|| &text[..end])
}
