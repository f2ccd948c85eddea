//! Images as archives and in registries, and the stored formats.

mod archives;
mod fixture;
mod formats;
mod registries;
