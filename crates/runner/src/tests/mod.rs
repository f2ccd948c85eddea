//! Tests of the whole crate: on events written here, and on the harness itself under the host's `python3`.

mod harness;
mod probes;
mod reading;

use envbuild_model::record::Depth;
use serde_json::{Value, json};

use crate::observe::from_events;
use crate::{Expected, Observed};

fn observed(events: &[Value], log: &str) -> Observed {
    from_events(events.iter().map(|event| format!("{event}\n")).collect::<String>().as_bytes(), log)
}

fn expected() -> Expected {
    Expected {
        test_files: 0,
        python: vec!["3.7".into()],
        prefix: Some("/env".into()),
        packages: None,
        projects: Vec::new(),
        overridden: Vec::new(),
        depth: Depth::Smoke,
        ci_installed: Vec::new(),
    }
}

fn result(id: &str, outcome: &str, message: &str) -> Value {
    json!({"event": "result", "id": id, "outcome": outcome, "seconds": 0.5, "message": message})
}
