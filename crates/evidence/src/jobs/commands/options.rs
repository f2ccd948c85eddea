//! A command line as options and operands.

use crate::jobs::text::{UNKNOWN, UNSET, is_resolved, list};

pub struct Options<'a> {
    named: Vec<(&'a str, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// What follows `--`; for [`Options::leading`], everything from the first operand on.
    pub rest: &'a [String],
}

impl<'a> Options<'a> {
    /// `valued` lists, between blanks, the options that take a value.
    pub fn parse(words: &'a [String], valued: &str) -> Self {
        Self::read(words, valued, false)
    }

    /// Reads only the options before the first operand, as programs do that run another.
    pub fn leading(words: &'a [String], valued: &str) -> Self {
        Self::read(words, valued, true)
    }

    fn read(words: &'a [String], valued: &str, stop: bool) -> Self {
        let takes_value = |name: &str| valued.split_whitespace().any(|option| option == name);
        let mut options = Self { named: Vec::new(), operands: Vec::new(), rest: words };
        while let Some((word, rest)) = options.rest.split_first() {
            let is_option = word.starts_with('-');
            // An unknown word among options is taken for one of them.
            let is_filler = word == UNSET
                || (word == UNKNOWN && rest.first().is_some_and(|next| next.starts_with('-') || next.ends_with(".py")));
            if stop && !is_option && !is_filler {
                break;
            }
            options.rest = rest;
            if word == "--" {
                break;
            } else if !is_option {
                options.operands.push(word);
            } else if takes_value(word) {
                options.named.push((word, rest.first().map(String::as_str)));
                options.rest = rest.get(1..).unwrap_or_default();
            } else if let Some((name, value)) = word.split_at_checked(2).filter(|(name, _)| takes_value(name)) {
                options.named.push((name, Some(value.trim_start_matches('='))));
            } else {
                options.named.push(word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value))));
            }
        }
        options
    }

    fn spelled(&self, spellings: &str) -> impl Iterator<Item = Option<&'a str>> {
        self.named.iter().filter(|(name, _)| spellings.split(' ').any(|one| one == *name)).map(|(_, value)| *value)
    }

    /// Whether the option is given, in one of these spellings.
    pub fn has(&self, spellings: &str) -> bool {
        self.spelled(spellings).next().is_some()
    }

    pub fn values(&self, spellings: &str) -> impl Iterator<Item = &'a str> {
        self.spelled(spellings).flatten()
    }

    pub fn value(&self, spellings: &str) -> Option<&'a str> {
        self.values(spellings).last()
    }

    /// The known items of an option whose values are lists.
    pub fn items(&self, spellings: &str) -> Vec<&'a str> {
        self.values(spellings).flat_map(list).filter(|item| is_resolved(item)).collect()
    }
}
