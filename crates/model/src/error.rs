//! The one error type: whose fault it is, the cause, and the next step.

use std::fmt::{self, Display};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault an error is, which fixes the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The commit or one of its dependencies cannot be built as planned.
    Build,
    /// An argument or a file that the user gave.
    Input,
    /// The engine, the network or the disk. It says nothing about the commit.
    Infrastructure,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub fault: Fault,
    pub cause: String,
    /// The next step.
    pub hint: Option<String>,
}

impl Error {
    pub fn build(cause: impl Into<String>) -> Self {
        Self { fault: Fault::Build, cause: cause.into(), hint: None }
    }

    pub fn input(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { fault: Fault::Input, cause: cause.into(), hint: Some(hint.into()) }
    }

    pub fn infrastructure(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { fault: Fault::Infrastructure, cause: cause.into(), hint: Some(hint.into()) }
    }

    pub fn exit_code(&self) -> u8 {
        match self.fault {
            Fault::Build => 1,
            Fault::Input => 2,
            Fault::Infrastructure => 3,
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        self.hint.iter().try_for_each(|hint| write!(f, "\nhint: {hint}"))
    }
}

impl std::error::Error for Error {}

/// Turns a library's error into ours.
pub trait Context<T> {
    /// An infrastructure error that reads "cannot `doing`: why".
    fn doing<D: Display>(self, doing: impl FnOnce() -> D) -> Result<T>;

    /// An input error that reads "cannot `doing`: why", with the next step.
    fn given<D: Display>(self, doing: impl FnOnce() -> D, hint: &str) -> Result<T>;
}

impl<T, E: Display> Context<T> for Result<T, E> {
    fn doing<D: Display>(self, doing: impl FnOnce() -> D) -> Result<T> {
        let hint = "run `envbuild doctor`, then the same command again";
        self.map_err(|error| Error::infrastructure(format!("cannot {}: {error}", doing()), hint))
    }

    fn given<D: Display>(self, doing: impl FnOnce() -> D, hint: &str) -> Result<T> {
        self.map_err(|error| Error::input(format!("cannot {}: {error}", doing()), hint))
    }
}
