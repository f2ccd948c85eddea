//! One container from its start to its end.

use std::collections::HashMap;
use std::pin::{Pin, pin};
use std::thread;
use std::time::Duration;

use bollard::container::{AttachContainerResults, LogOutput};
use bollard::errors::Error as ApiError;
use bollard::models::EventMessage;
use bollard::query_parameters::{
    AttachContainerOptions, EventsOptions, ResizeContainerTTYOptions, StartContainerOptions, StatsOptions,
};
use envbuild_model::Result;
use futures_util::{Stream, StreamExt};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::engine::{Engine, failure};
use crate::container::Container;
use crate::streams::{Channel, Wiring, relay_input};
use crate::terminal::Mirror;
use crate::watch::{KILLED, Stop, TICK};

/// How often processes are counted. Between counts, the engine's own ceiling holds.
const COUNT_EVERY: Duration = Duration::from_millis(500);
/// The engine insists on some keys that detach, and its usual ones are a shell's "previous command".
const DETACH_KEYS: &str = "ctrl-^,ctrl-],ctrl-^,ctrl-]";

/// Runs a container that has been created. Returns its exit code, or none if it was killed.
pub(super) async fn run(engine: &Engine, id: &str, container: &Container) -> Result<Option<i32>> {
    let code = attend(engine, id, container).await;
    // The engine removes a container that ended by itself, and nobody need wait for that.
    if !matches!(code, Ok(Some(_))) {
        engine.remove(id).await;
    }
    code
}

async fn attend(engine: &Engine, id: &str, container: &Container) -> Result<Option<i32>> {
    let options = AttachContainerOptions {
        stream: true,
        stdin: container.streams.has_input(),
        stdout: true,
        stderr: true,
        logs: false,
        detach_keys: Some(DETACH_KEYS.into()),
    };
    let attached = engine.api.attach_container(id, Some(options)).await;
    let AttachContainerResults { output, input } = attached.map_err(|error| failure("attach to a container", error))?;
    if container.watch.must_stop() {
        return Ok(None);
    }
    let mirror = (container.streams.wiring() == Wiring::Terminal).then(Mirror::begin);
    let started = engine.api.start_container(id, None::<StartContainerOptions>).await;
    started.map_err(|error| failure("start a container", error))?;
    tokio::select! {
        ended = async { tokio::try_join!(await_end(engine, id, container), pump(output, container)) } => Ok(ended?.0),
        () = await_stop(engine, id, container, mirror) => Ok(None),
        () = count_processes(engine, id, container) => Ok(None),
        () = feed(input, container) => Ok(None),
    }
}

/// Follows the engine's events, which alone tell an exit from a kill once the container is gone.
async fn await_end(engine: &Engine, id: &str, container: &Container) -> Result<Option<i32>> {
    let filters = HashMap::from([("container".to_owned(), vec![id.to_owned()])]);
    // With `since`, the engine first repeats what happened before we asked.
    let options = EventsOptions { since: Some("1".into()), until: None, filters: Some(filters) };
    let mut events = pin!(engine.api.events(Some(options)));
    let (mut code, mut was_signalled) = (None, false);
    while let Some(event) = events.next().await {
        let event = event.map_err(|error| failure("follow a container", error))?;
        match event.action.as_deref() {
            Some("kill") => was_signalled = true,
            Some("oom") => container.watch.stop(Stop::Memory),
            Some("die") if !was_signalled => {
                code = exit_code(&event);
                // The reason for a kill may still follow, and changes are read once their overlay is unmounted.
                if code != Some(KILLED) && !container.layout.keeps_changes() {
                    return Ok(code);
                }
            }
            Some("destroy" | "remove") => return Ok(code.filter(|_| !was_signalled)),
            _ => {}
        }
    }
    Err(failure("follow a container", "it closed the connection"))
}

fn exit_code(event: &EventMessage) -> Option<i32> {
    event.actor.as_ref()?.attributes.as_ref()?.get("exitCode")?.parse().ok()
}

async fn pump(
    mut output: impl Stream<Item = Result<LogOutput, ApiError>> + Unpin,
    container: &Container,
) -> Result<()> {
    // The engine resets the connection if the job ends with input unread. Whether all went well, the events say.
    while let Some(Ok(chunk)) = output.next().await {
        let channel = if matches!(chunk, LogOutput::StdErr { .. }) { Channel::Err } else { Channel::Out };
        container.streams.deliver(channel, &chunk.into_bytes(), &container.watch);
        // Endless output must not starve the watch.
        tokio::task::yield_now().await;
    }
    Ok(())
}

/// Relays our input, closes the job's when ours ends, and never returns.
async fn feed(mut input: Pin<Box<dyn AsyncWrite + Send>>, container: &Container) {
    if container.streams.has_input() {
        let (sender, mut chunks) = mpsc::channel::<Vec<u8>>(1);
        thread::spawn(move || relay_input(|| sender.is_closed(), |bytes| sender.blocking_send(bytes.to_vec()).is_ok()));
        while let Some(chunk) = chunks.recv().await
            && input.write_all(&chunk).await.is_ok()
        {}
        let _ = input.shutdown().await;
    }
    std::future::pending().await
}

/// Returns when the job must stop, and until then keeps its terminal the size of ours.
async fn await_stop(engine: &Engine, id: &str, container: &Container, mut mirror: Option<Mirror>) {
    while !container.watch.must_stop() {
        if let Some(size) = mirror.as_mut().and_then(Mirror::new_size) {
            let size = ResizeContainerTTYOptions { h: size.ws_row.into(), w: size.ws_col.into() };
            let _ = engine.api.resize_container_tty(id, size).await;
        }
        sleep(TICK).await;
    }
}

/// Returns when the job has too many processes.
async fn count_processes(engine: &Engine, id: &str, container: &Container) {
    loop {
        sleep(COUNT_EVERY).await;
        let stats = pin!(engine.api.stats(id, Some(StatsOptions { stream: false, one_shot: true }))).next().await;
        if stats.and_then(|stats| stats.ok()?.pids_stats?.current) > Some(container.limits.processes) {
            return container.watch.stop(Stop::Processes);
        }
    }
}
