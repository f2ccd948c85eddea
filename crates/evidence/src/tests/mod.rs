//! Whole fixtures, read as a commit would be.

mod code;
mod git;
mod lists;
mod pyproject;
mod robustness;
mod setuptools;

use std::fmt::Display;

use envbuild_model::evidence::Package;
use envbuild_model::{Cited, Minor, Name, Requirement};

use crate::testing::evidence;

fn package(fixture: &str) -> Package {
    evidence(fixture).packages.remove(0)
}

fn values<T: Display>(list: &[Cited<T>]) -> Vec<String> {
    list.iter().map(|item| item.value.to_string()).collect()
}

fn places<T>(list: &[Cited<T>]) -> Vec<String> {
    list.iter().map(|item| item.at.to_string()).collect()
}

/// The requirements that hold on an interpreter, without their markers.
fn on(python: Minor, list: &[Cited<Requirement>]) -> Vec<String> {
    let holding = list.iter().filter(|item| item.value.applies(python, &[]));
    holding.map(|item| item.value.without_marker().to_string()).collect()
}

fn group(package: &Package, name: &str) -> Vec<String> {
    values(&package.groups[&Name::new(name)])
}

fn extra(package: &Package, name: &str) -> Vec<String> {
    values(&package.extras[&Name::new(name)])
}
