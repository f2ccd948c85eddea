//! Real repositories, made here, and the `git` program as the judge of what a checkout shows.

mod finding;
mod fixture;
mod hardened;
mod layers;
mod third_parties;
