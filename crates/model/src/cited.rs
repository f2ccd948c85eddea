//! Where a fact stands, and why a decision was taken.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A line of a file at the commit. Lines count from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    pub file: String,
    pub line: u32,
}

impl Source {
    pub fn new(file: impl Into<String>, line: u32) -> Self {
        Self { file: file.into(), line }
    }

    pub fn cite<T>(&self, value: T) -> Cited<T> {
        Cited { value, at: self.clone() }
    }
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A fact and the line that states it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Cited<T> {
    pub value: T,
    pub at: Source,
}

/// What a decision rests on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    File(Source),
    /// The name of a spec.
    Spec(String),
    /// The name of a repair rule.
    Repair(String),
    /// A flag of the command line.
    Flag(String),
    /// A standing rule of envbuild, in a few words.
    Default(String),
}

impl Origin {
    pub fn decides<T>(&self, value: T) -> Reasoned<T> {
        Reasoned { value, origin: self.clone() }
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(source) => source.fmt(f),
            Self::Spec(name) => write!(f, "spec {name}"),
            Self::Repair(rule) => write!(f, "repair {rule}"),
            Self::Flag(text) | Self::Default(text) => f.write_str(text),
        }
    }
}

/// A decision and what it rests on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reasoned<T> {
    pub value: T,
    pub origin: Origin,
}

impl<T> From<Cited<T>> for Reasoned<T> {
    fn from(cited: Cited<T>) -> Self {
        Self { value: cited.value, origin: Origin::File(cited.at) }
    }
}
