//! Removes the containers of processes that died.

use std::collections::HashMap;
use std::fs::File;
use std::io::ErrorKind;
use std::time::{Duration, SystemTime};

use bollard::models::ContainerSummary;
use bollard::query_parameters::ListContainersOptions;
use futures_util::future::join_all;

use super::config::LABEL;
use super::engine::Engine;

/// A younger container without a lifeline has most likely just ended, and the engine is removing it.
const SETTLED: Duration = Duration::from_secs(60);

pub(super) async fn remove_abandoned(engine: &Engine) {
    let filters = HashMap::from([("label".to_owned(), vec![LABEL.to_owned()])]);
    let options = ListContainersOptions { all: true, filters: Some(filters), ..Default::default() };
    let containers = engine.api.list_containers(Some(options)).await.unwrap_or_default();
    let abandoned = containers.iter().filter(|container| is_abandoned(container) == Some(true));
    join_all(abandoned.filter_map(|container| Some(engine.remove(container.id.as_ref()?)))).await;
}

fn is_abandoned(container: &ContainerSummary) -> Option<bool> {
    match File::open(container.labels.as_ref()?.get(LABEL)?) {
        Ok(lifeline) => Some(lifeline.try_lock_shared().is_ok()),
        Err(error) => {
            let created = SystemTime::UNIX_EPOCH + Duration::from_secs(container.created?.try_into().ok()?);
            Some(error.kind() == ErrorKind::NotFound && created.elapsed().ok()? > SETTLED)
        }
    }
}
