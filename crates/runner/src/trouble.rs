//! Turns many failures into the one log that repair rules read.

use std::collections::HashMap;

use crate::classify::{Kind, classify};
use crate::traceback::headline;

const MAX_LOG_BYTES: usize = 96_000;

/// A test that failed, a file that did not collect, or a module that did not import.
pub(crate) struct Trouble<'a> {
    pub id: &'a str,
    pub message: &'a str,
    pub kind: Kind,
    pub headline: String,
}

impl<'a> Trouble<'a> {
    pub fn new(id: &'a str, message: &'a str) -> Self {
        Self { id, message, kind: classify(message), headline: headline(message) }
    }

    /// One line for the record.
    pub fn line(&self) -> String {
        match self.kind {
            Kind::Certificate => format!("{}: {}", self.kind, self.headline),
            _ => self.headline.clone(),
        }
    }
}

/// One trouble for each headline, with how many share it: the environment's first, then the commonest.
pub(crate) fn distinct<'a, 'b>(troubles: &'b [Trouble<'a>]) -> Vec<(&'b Trouble<'a>, usize)> {
    let (mut groups, mut positions) = (Vec::new(), HashMap::new());
    for trouble in troubles {
        let position = *positions.entry(&trouble.headline).or_insert(groups.len());
        match groups.get_mut(position) {
            Some((_, count)) => *count += 1,
            None => groups.push((trouble, 1)),
        }
    }
    groups.sort_by_key(|(trouble, count)| (!trouble.kind.is_environment(), std::cmp::Reverse(*count)));
    groups
}

/// The distinct messages with their tracebacks, as many as fit.
pub(crate) fn log(troubles: &[Trouble]) -> String {
    let (groups, mut log) = (distinct(troubles), String::new());
    for (index, (trouble, count)) in groups.iter().enumerate() {
        if log.len() + trouble.message.len() > MAX_LOG_BYTES {
            log += &format!("[{} more distinct failures cut]\n", groups.len() - index);
            break;
        }
        let others = if *count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        let id: String = trouble.id.chars().take(300).collect();
        log += &format!("--- {id}{others}\n{}\n\n", trouble.message.trim_end());
    }
    log
}
