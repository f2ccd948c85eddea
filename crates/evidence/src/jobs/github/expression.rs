//! The `${{ }}` expressions of GitHub Actions. Values are YAML nodes, and text with an unknown part is unknown.

use std::cmp::Ordering;

use crate::jobs::run::Status;
use crate::jobs::shell::condition::{all, any};
use crate::jobs::text::{UNKNOWN, bounded, interpolate, known};
use crate::yaml::{self, Yaml};

/// A longer expression is unknown, which also bounds its nesting.
const MAX_TOKENS: usize = 400;

/// The value of a dotted name, such as `matrix.python`.
pub type Context<'a> = &'a dyn Fn(&[&str]) -> Yaml;

pub fn unknown() -> Yaml {
    Yaml::new_text(UNKNOWN, 0)
}

fn boolean(status: Status) -> Yaml {
    status.map_or_else(unknown, |holds| Yaml::new_text(&holds.to_string(), 0))
}

fn plain(value: &Yaml) -> Option<String> {
    known(value.text().unwrap_or_default()).map(|text| text.to_lowercase())
}

pub fn truth(value: &Yaml) -> Status {
    Some(value.is_map() || value.is_list() || !matches!(plain(value)?.as_str(), "" | "false" | "0"))
}

/// A node with its expressions evaluated. One that is a single expression may become a list or a map.
pub fn resolve(node: &Yaml, context: Context) -> Yaml {
    let Some(text) = node.text().filter(|text| text.contains("${{")) else { return node.clone() };
    let whole =
        text.trim().strip_prefix("${{").and_then(|rest| rest.strip_suffix("}}")).filter(|inner| !inner.contains("${{"));
    let mut value = match whole {
        Some(inner) => evaluate(inner, context),
        None => {
            let text = interpolate(text, "${{", "}}", |inner| {
                Some(evaluate(inner, context).text().unwrap_or_default().into())
            });
            Yaml::new_text(&text, 0)
        }
    };
    value.line = node.line;
    value
}

/// The list that an expression spells out as JSON, such as the one for a push in `push && '["a"]' || needs.x`.
pub fn spelled_list(node: &Yaml) -> Option<Yaml> {
    let tokens = tokens(node.text()?);
    let mut texts = tokens.iter().filter_map(|token| token.strip_prefix('\'')?.strip_suffix('\''));
    texts.find_map(|text| Some(yaml::parse(text).0).filter(Yaml::is_list))
}

/// Whether an `if:` holds. An absent one does.
pub fn holds(node: &Yaml, context: Context) -> Status {
    match node.text() {
        None => Some(true),
        Some(text) if text.contains("${{") => truth(&resolve(node, context)),
        Some(text) => truth(&evaluate(text, context)),
    }
}

pub fn evaluate(text: &str, context: Context) -> Yaml {
    let tokens = tokens(text);
    let mut parser = Parser { tokens: &tokens, context };
    let value = (tokens.len() <= MAX_TOKENS).then(|| parser.or()).flatten();
    value.filter(|_| parser.tokens.is_empty()).unwrap_or_else(unknown)
}

fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = text.trim();
    while let Some(first) = rest.chars().next() {
        let is_word = |c: char| c.is_alphanumeric() || "_-.*".contains(c);
        let length = if first == '\'' {
            let mut quotes = 0;
            rest.find(|c| {
                quotes += usize::from(c == '\'');
                c != '\'' && quotes % 2 == 0
            })
        } else if is_word(first) {
            rest.find(|c| !is_word(c))
        } else {
            let is_pair = ["&&", "||", "==", "!=", "<=", ">="].iter().any(|pair| rest.starts_with(pair));
            Some(if is_pair { 2 } else { first.len_utf8() })
        };
        let (token, after) = rest.split_at(length.unwrap_or(rest.len()));
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}

struct Parser<'a> {
    tokens: &'a [&'a str],
    context: Context<'a>,
}

impl<'a> Parser<'a> {
    fn take_if(&mut self, wanted: impl Fn(&str) -> bool) -> Option<&'a str> {
        self.tokens.first().filter(|token| wanted(token))?;
        self.tokens.split_off_first().copied()
    }

    fn take(&mut self, wanted: &str) -> Option<&'a str> {
        self.take_if(|token| token == wanted)
    }

    fn or(&mut self) -> Option<Yaml> {
        let mut left = self.and()?;
        while self.take("||").is_some() {
            let right = self.and()?;
            left = match truth(&left) {
                Some(true) => left,
                Some(false) => right,
                None if right.text() == Some("true") => boolean(any([None, truth(&right)])),
                None => unknown(),
            };
        }
        Some(left)
    }

    fn and(&mut self) -> Option<Yaml> {
        let mut left = self.comparison()?;
        while self.take("&&").is_some() {
            let right = self.comparison()?;
            left = match truth(&left) {
                Some(true) => right,
                Some(false) => left,
                None => boolean(all([None, truth(&right)])),
            };
        }
        Some(left)
    }

    fn comparison(&mut self) -> Option<Yaml> {
        let left = self.operand()?;
        let Some(operator) = self.take_if(|token| matches!(token, "==" | "!=" | "<" | ">" | "<=" | ">=")) else {
            return Some(left);
        };
        let right = self.operand()?;
        Some(boolean(order(&left, &right).map(|order| match operator {
            "==" => order.is_eq(),
            "!=" => order.is_ne(),
            "<" => order.is_lt(),
            ">" => order.is_gt(),
            "<=" => order.is_le(),
            _ => order.is_ge(),
        })))
    }

    fn operand(&mut self) -> Option<Yaml> {
        let token = self.take_if(|_| true)?;
        Some(match token {
            "!" => boolean(truth(&self.operand()?).map(|holds| !holds)),
            "(" => self.or().filter(|_| self.take(")").is_some())?,
            "null" => Yaml::default(),
            "true" | "false" => Yaml::new_text(token, 0),
            _ if token.starts_with('\'') => Yaml::new_text(&token[1..].strip_suffix('\'')?.replace("''", "'"), 0),
            _ if token.starts_with(|c: char| c.is_ascii_digit()) => Yaml::new_text(token, 0),
            _ if self.take("(").is_some() => {
                let mut arguments = Vec::new();
                while self.take(")").is_none() {
                    arguments.push(self.or()?);
                    self.take(",");
                }
                let value = function(&token.to_lowercase(), &arguments).unwrap_or_else(unknown);
                let path = self.path("")?;
                descend(&value, &path.iter().map(String::as_str).collect::<Vec<_>>())
            }
            _ => {
                let path = self.path(token)?;
                (self.context)(&path.iter().map(String::as_str).collect::<Vec<_>>())
            }
        })
    }

    /// `a.b['c'].d` as its four names.
    fn path(&mut self, start: &'a str) -> Option<Vec<String>> {
        let mut path = Vec::new();
        let mut dotted = Some(start);
        loop {
            path.extend(dotted.unwrap_or_default().split('.').filter(|name| !name.is_empty()).map(String::from));
            dotted = self.take_if(|token| token.starts_with('.'));
            if dotted.is_none() {
                let Some(_) = self.take("[") else { return Some(path) };
                path.push(self.or()?.text().unwrap_or_default().into());
                self.take("]")?;
            }
        }
    }
}

/// Follows keys, whatever their case, and indices.
pub fn descend(value: &Yaml, path: &[&str]) -> Yaml {
    let mut value = value;
    for key in path {
        if value.text().is_some_and(|text| text.contains(UNKNOWN)) {
            break;
        }
        let entry = value.entries().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, child)| child);
        let index = key.parse().ok().or_else(|| key.parse::<bool>().ok().map(usize::from));
        match entry.or_else(|| value.items().get(index?)) {
            Some(child) => value = child,
            None => return Yaml::default(),
        }
    }
    value.clone()
}

/// Text is compared without regard to case, and numbers as numbers. Null, `''` and `false` are equal.
fn order(left: &Yaml, right: &Yaml) -> Option<Ordering> {
    let [left, right] = [plain(left)?, plain(right)?].map(|text| if text == "false" { String::new() } else { text });
    let numbers = |text: &str| text.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>();
    Some(numbers(&left).zip(numbers(&right)).map_or(left.cmp(&right), |(left, right)| left.cmp(&right)))
}

fn function(name: &str, arguments: &[Yaml]) -> Option<Yaml> {
    let text = |text: String| Yaml::new_text(&bounded(text), 0);
    Some(match (name, arguments) {
        // Azure Pipelines has the same expressions, with functions in place of operators.
        ("and", _) => boolean(all(arguments.iter().map(truth))),
        ("or", _) => boolean(any(arguments.iter().map(truth))),
        ("not", [value]) => boolean(truth(value).map(|holds| !holds)),
        ("eq" | "ne", [left, right]) => boolean(order(left, right).map(|order| order.is_eq() == (name == "eq"))),
        ("success" | "succeeded" | "always", _) => boolean(Some(true)),
        ("failure" | "failed" | "cancelled", _) => boolean(Some(false)),
        ("contains", [list, item]) if list.is_list() => {
            boolean(any(list.items().iter().map(|one| order(one, item).map(Ordering::is_eq))))
        }
        ("contains", [whole, part]) => boolean(Some(plain(whole)?.contains(&plain(part)?))),
        ("startswith", [whole, part]) => boolean(Some(plain(whole)?.starts_with(&plain(part)?))),
        ("endswith", [whole, part]) => boolean(Some(plain(whole)?.ends_with(&plain(part)?))),
        ("fromjson", [json]) => yaml::parse(&known(json.text()?)?).0,
        ("join", [list, separator @ ..]) => {
            text(list.texts().collect::<Vec<_>>().join(separator.first().and_then(Yaml::text).unwrap_or(",")))
        }
        ("format", [template, values @ ..]) => text(interpolate(template.text()?, "{", "}", |index| {
            Some(values.get(index.parse::<usize>().ok()?)?.text().unwrap_or_default().into())
        })),
        _ => return None,
    })
}
