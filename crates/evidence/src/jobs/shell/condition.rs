//! The conditions of `test`, `[` and `[[`.

use crate::jobs::run::{Run, Status};
use crate::jobs::text::{known, matches};

/// `||` over answers that may be unknown.
pub fn any(answers: impl IntoIterator<Item = Status>) -> Status {
    let answers: Vec<Status> = answers.into_iter().collect();
    [Some(true), None].into_iter().find(|strongest| answers.contains(strongest)).unwrap_or(Some(false))
}

/// `&&` over answers that may be unknown.
pub fn all(answers: impl IntoIterator<Item = Status>) -> Status {
    any(answers.into_iter().map(|answer| answer.map(|holds| !holds))).map(|fails| !fails)
}

impl Run<'_> {
    pub(super) fn condition(&self, tokens: &[String]) -> Status {
        if tokens.iter().any(|token| token == "(") {
            return None;
        }
        any(tokens.split(|token| token == "||" || token == "-o").map(|clause| {
            all(clause.split(|token| token == "&&" || token == "-a").map(|term| match term {
                [not, rest @ ..] if not == "!" => self.term(rest).map(|holds| !holds),
                _ => self.term(term),
            }))
        }))
    }

    fn term(&self, tokens: &[String]) -> Status {
        match tokens {
            [] => Some(false),
            [value] => Some(!known(value)?.is_empty()),
            [operator, value] => match operator.as_str() {
                "-z" => Some(known(value)?.is_empty()),
                "-n" => Some(!known(value)?.is_empty()),
                "-v" => Some(self.variables.contains_key(value)),
                "-e" | "-f" | "-d" | "-r" | "-s" | "-x" => {
                    let path = self.place.locate(value)?;
                    Some(self.project.tree.has(&path) || self.project.tree.has_dir(&path))
                }
                _ => None,
            },
            [left, operator, right] => compare(&known(left)?, operator, &known(right)?),
            _ => None,
        }
    }
}

fn compare(left: &str, operator: &str, right: &str) -> Status {
    let order = || Some(left.parse::<i64>().unwrap_or(0).cmp(&right.parse().ok()?));
    Some(match operator {
        "=" | "==" | "!=" if right.contains('[') => return None,
        "=" | "==" => matches(right, left),
        "!=" => !matches(right, left),
        "=~" if right.contains(['(', '[', '|', '+', '?']) => return None,
        "=~" => {
            let pattern = right.replace(".*", "*").replace('\\', "");
            let pattern = pattern.strip_prefix('^').map_or(format!("*{pattern}"), String::from);
            matches(&pattern.strip_suffix('$').map_or(format!("{pattern}*"), String::from), left)
        }
        "<" => left < right,
        ">" => left > right,
        "-eq" => order()?.is_eq(),
        "-ne" => order()?.is_ne(),
        "-lt" => order()?.is_lt(),
        "-le" => order()?.is_le(),
        "-gt" => order()?.is_gt(),
        "-ge" => order()?.is_ge(),
        _ => return None,
    })
}
