//! A lock in the words of other tools.

mod dockerfile;
mod pins;
mod pylock;

pub use dockerfile::{Checkout, DEVCONTAINER, dockerfile};
pub use pins::{conda, requirements};
pub use pylock::pylock;

#[cfg(test)]
mod tests;
