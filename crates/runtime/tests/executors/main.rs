//! One suite for both executors, on the real base, with fixtures and listeners of its own.

/// Makes a test of each function for each executor.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {
        mod sandbox {
            $(#[test] fn $test() { super::$test(&crate::rig::Rig::new(envbuild_runtime::Backend::Sandbox)) })+
        }
        mod docker {
            $(#[test] fn $test() { super::$test(&crate::rig::Rig::new(envbuild_runtime::Backend::Docker)) })+
        }
    };
}

mod caller;
mod containment;
mod engines;
mod limits;
mod mounts;
mod rig;
mod system;
