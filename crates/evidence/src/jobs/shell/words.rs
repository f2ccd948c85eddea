//! Expansion of shell words.

use super::syntax::{Part, Word};
use crate::jobs::run::Run;
use crate::jobs::text::{UNKNOWN, UNSET, bounded, is_identifier, known, matches};

/// The most words in one command.
const MAX_WORDS: usize = 1024;
/// The longest value that `${name#pattern}` is tried on, since each of its prefixes is matched.
const MAX_TRIMMED: usize = 256;

impl Run<'_> {
    /// Expands the variables in text that is not a command, such as a value in a CI file.
    pub fn expand_text(&mut self, text: &str) -> String {
        if !text.contains('$') {
            return text.into();
        }
        match self.project.shell(&format!(": \"{}\"", text.replace('"', "\\\""))).first() {
            Some(super::Statement::Command { words, .. }) if words.len() == 2 => self.expand(&words[1]),
            _ => UNKNOWN.into(),
        }
    }

    /// A word as one piece of text.
    pub(super) fn expand(&mut self, word: &[Part]) -> String {
        word.iter().fold(String::new(), |text, part| bounded(text + &self.part(part)))
    }

    /// Words as a command receives them: expansions outside quotes are split at blanks.
    pub(super) fn fields(&mut self, words: &[Word]) -> Vec<String> {
        let mut fields = Vec::new();
        for word in words {
            if is_all_arguments(word) {
                fields
                    .extend(self.shell.arguments.iter().skip(1).take(MAX_WORDS.saturating_sub(fields.len())).cloned());
                continue;
            }
            let mut current: Option<String> = None;
            for part in word {
                let text = self.part(part);
                let splits = match part {
                    Part::Quoted(parts) => parts.iter().any(is_list),
                    other => !matches!(other, Part::Text(_)),
                };
                if !splits {
                    current = Some(bounded(current.unwrap_or_default() + &text));
                    continue;
                }
                for (index, piece) in text.split(char::is_whitespace).enumerate() {
                    fields.extend(current.take_if(|_| index > 0));
                    if !piece.is_empty() {
                        current = Some(bounded(current.unwrap_or_default() + piece));
                    }
                }
                fields.truncate(MAX_WORDS);
            }
            fields.extend(current);
        }
        fields.truncate(MAX_WORDS);
        fields
    }

    fn part(&mut self, part: &Part) -> String {
        let text = match part {
            Part::Text(text) => text.clone(),
            Part::Quoted(word) => self.expand(word),
            Part::Variable { name, operator, operands, .. } => self.parameter(name, operator, operands),
            Part::Output(block) => self.process(|run| run.capture(block).1).trim_end_matches('\n').into(),
            Part::Unknown => UNKNOWN.into(),
        };
        if self.project.spend(text.len() / 64, &self.at) { text } else { UNKNOWN.into() }
    }

    fn lookup(&self, name: &str) -> String {
        let arguments = &self.shell.arguments;
        match name {
            "@" | "*" => arguments.get(1..).unwrap_or_default().join(" "),
            "#" => arguments.len().saturating_sub(1).to_string(),
            "BASH_SOURCE" => self.lookup("0"),
            _ => match name.parse::<usize>() {
                Ok(index) => arguments.get(index).map_or(UNSET, String::as_str).into(),
                Err(_) if is_identifier(name) => self.get(name).into(),
                Err(_) => UNKNOWN.into(),
            },
        }
    }

    fn parameter(&mut self, name: &str, operator: &str, operands: &[Word]) -> String {
        let raw = self.lookup(name);
        // `A=${A:-1}` gives a default, and makes no use of the value.
        if !operator.ends_with(['-', '=']) && self.variables.contains_key(name) {
            self.expanded.insert(name.into());
        }
        if operator.is_empty() || operator.ends_with('?') {
            return raw;
        }
        let Some(value) = known(&raw) else { return raw };
        let [first, second] = [0, 1].map(|index| operands.get(index).map(|word| self.expand(word)).unwrap_or_default());
        let missing = if operator.starts_with(':') { value.is_empty() } else { raw == UNSET };
        match operator {
            ":-" | "-" if missing => first,
            ":=" | "=" if missing => {
                self.set(name, &first);
                first
            }
            ":-" | "-" | ":=" | "=" => value,
            ":+" | "+" if missing => String::new(),
            ":+" | "+" => first,
            _ if raw == UNSET => raw,
            "/" | "//" if first.is_empty() || first.contains(['*', '[']) || second.len() > MAX_TRIMMED => {
                UNKNOWN.into()
            }
            "/" => value.replacen(&first, &second, 1),
            "//" => value.replace(&first, &second),
            "#" | "##" | "%" | "%%" if value.len() <= MAX_TRIMMED => trim(&value, operator, &first).into(),
            ":" => substring(&value, &first, &second).unwrap_or_else(|| UNKNOWN.into()),
            _ => UNKNOWN.into(),
        }
    }
}

/// Whether a word is `"$@"`, which passes each argument on whole.
fn is_all_arguments(word: &[Part]) -> bool {
    let [Part::Quoted(parts)] = word else { return false };
    let mut parts = parts.iter().filter(|part| !matches!(part, Part::Text(text) if text.is_empty()));
    matches!((parts.next(), parts.next()), (Some(Part::Variable { name, operator, .. }), None) if name == "@" && operator.is_empty())
}

/// Whether a part is several words even in quotes, as `"$@"` and `"${array[@]}"` are.
fn is_list(part: &Part) -> bool {
    matches!(part, Part::Variable { is_list: true, .. })
}

fn trim<'v>(value: &'v str, operator: &str, pattern: &str) -> &'v str {
    let cuts = (0..=value.len()).filter_map(|cut| value.split_at_checked(cut));
    let kept = cuts.map(|(head, tail)| if operator.starts_with('#') { (head, tail) } else { (tail, head) });
    let kept = kept.filter(|(removed, _)| matches(pattern, removed)).map(|(_, kept)| kept);
    let longest_match = operator.len() == 2;
    if longest_match { kept.min_by_key(|kept| kept.len()) } else { kept.max_by_key(|kept| kept.len()) }.unwrap_or(value)
}

fn substring(value: &str, offset: &str, length: &str) -> Option<String> {
    let length = if length.is_empty() { value.len() } else { length.parse().ok()? };
    Some(value.chars().skip(if offset.is_empty() { 0 } else { offset.parse().ok()? }).take(length).collect())
}
