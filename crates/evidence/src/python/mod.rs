//! Scripts such as `setup.py` and `noxfile.py`, read without being run.
//!
//! [`syntax`] turns Python 2 or 3 into a small tree. A [`Machine`] follows it as one CPython version would on Linux,
//! working out strings, lists and dictionaries, and recording each call of something it does not know.

mod builtins;
mod expression;
mod files;
mod lower;
mod machine;
mod methods;
mod operators;
mod statement;
pub mod syntax;
mod value;

pub use machine::Machine;
pub use value::{Call, Data, Function, Value};
