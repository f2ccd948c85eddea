//! The settings of one tox environment, with conditions applied and substitutions made.

use super::config::{Config, Lines};
use super::factors;
use crate::jobs::run::Run;
use crate::jobs::text::{UNKNOWN, UNSET, bounded, closing, join_words};
use crate::pip;

/// How deep substitutions may refer to each other.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy)]
pub struct Env<'a> {
    pub config: &'a Config,
    pub name: &'a str,
    /// The absolute path of the folder that holds the configuration.
    pub root: &'a str,
    pub posargs: &'a [String],
    pub depth: usize,
}

impl Env<'_> {
    /// The lines of a setting. One that the environment's section lacks comes from its base.
    pub fn get(self, run: &Run, key: &str) -> Lines {
        let own = format!("testenv:{}", self.name);
        let bases = self.config.get(&own, "base").into_iter().flatten().map(|base| base.value.as_str());
        let lines = [own.as_str()]
            .into_iter()
            .chain(bases)
            .chain(["testenv"])
            .find_map(|section| self.config.get(section, key));
        lines.map(|lines| self.resolve(run, lines)).unwrap_or_default()
    }

    pub fn text(self, run: &Run, key: &str) -> String {
        joined(&self.get(run, key))
    }

    pub fn is(self, run: &Run, key: &str) -> bool {
        self.text(run, key).eq_ignore_ascii_case("true")
    }

    fn resolve(self, run: &Run, lines: &Lines) -> Lines {
        let inner = Self { depth: self.depth + 1, ..self };
        let mut resolved = Lines::new();
        let cost = lines.iter().map(|line| 1 + line.value.len() / 32).sum();
        if self.depth >= MAX_DEPTH || !run.project.spend(cost, &run.at) {
            return resolved;
        }
        for line in self.applicable(lines) {
            let whole =
                line.value.strip_prefix('{').filter(|_| closing(&line.value, '{', '}') == Some(line.value.len() - 1));
            match whole.and_then(|text| self.referred(&text[..text.len() - 1])) {
                Some(lines) => resolved.extend(inner.resolve(run, lines)),
                None => resolved
                    .extend(inner.substitute(run, &line.value).lines().map(|text| line.at.cite(text.trim().into()))),
            }
        }
        resolved.retain(|line| !line.value.is_empty());
        resolved
    }

    /// The lines whose conditions hold, without comments and with continuations joined.
    fn applicable(self, lines: &Lines) -> Lines {
        let mut kept = Lines::new();
        let (mut continues, mut held) = (false, true);
        for line in lines {
            let text = pip::without_comment(&line.value);
            let condition = factors::condition(text);
            let (holds, text) =
                condition.map_or((held || !continues, text), |(when, text)| (factors::holds(when, self.name), text));
            let open = kept.last_mut().filter(|last| continues && last.value.ends_with('\\'));
            match open {
                Some(last) if holds => {
                    last.value.pop();
                    last.value.extend([" ", text]);
                }
                None if holds => kept.push(line.at.cite(text.into())),
                _ => {}
            }
            held = if continues { held } else { holds };
            continues = text.ends_with('\\');
        }
        kept.iter_mut().for_each(|line| line.value.truncate(line.value.trim_end_matches('\\').len()));
        kept
    }

    /// The lines that `[section]key` stands for.
    fn referred(&self, text: &str) -> Option<&Lines> {
        let (section, key) = text.strip_prefix('[')?.split_once(']')?;
        self.config
            .get(section, key)
            .or_else(|| self.config.get("testenv", key).filter(|_| section.starts_with("testenv")))
    }

    fn substitute(self, run: &Run, text: &str) -> String {
        if self.depth > MAX_DEPTH {
            return UNKNOWN.into();
        }
        let (mut done, mut rest) = (String::new(), text);
        while let Some(open) = rest.find('{') {
            let Some(close) = closing(&rest[open..], '{', '}').map(|close| open + close) else { break };
            done = bounded(done + &rest[..open] + &self.replacement(run, &rest[open + 1..close]));
            rest = &rest[close + 1..];
        }
        (done + rest).replace(" []", &format!(" {}", join_words(self.posargs)))
    }

    fn replacement(self, run: &Run, text: &str) -> String {
        let inner = Self { depth: self.depth + 1, ..self };
        if let Some(lines) = self.referred(text) {
            return joined(&inner.resolve(run, lines));
        }
        let (name, rest) = text.split_once(':').unwrap_or((text, ""));
        match name.replace('_', "").as_str() {
            "" if text == ":" => ":".into(),
            "/" => "/".into(),
            "posargs" if self.posargs.is_empty() => inner.substitute(run, rest),
            "posargs" => join_words(self.posargs),
            "env" => {
                let (variable, default) =
                    rest.split_once(':').map_or((rest, None), |(name, default)| (name, Some(default)));
                match (run.get(variable), default) {
                    (UNSET, Some(default)) => inner.substitute(run, default),
                    (value, _) => value.into(),
                }
            }
            "tty" => rest.split_once(':').map_or("", |(_, off)| off).into(),
            "toxinidir" | "toxroot" => self.root.into(),
            "envname" => self.name.into(),
            "envpython" | "basepython" => "python".into(),
            "opts" | "packages" => String::new(),
            _ => UNKNOWN.into(),
        }
    }
}

fn joined(lines: &Lines) -> String {
    lines.iter().map(|line| line.value.as_str()).collect::<Vec<_>>().join("\n")
}
