//! A logging HTTP proxy that reaches the allowed hosts and no others.
//!
//! The container still has no network. It is given a unix socket, and a forwarder from its loopback to that socket.

mod request;

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use envbuild_model::text::decode;
use envbuild_model::{Context, Result};
use envbuild_runtime::Mount;
use envbuild_store::{Scratch, Store};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UnixListener, UnixStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;
use tokio::time::timeout;

pub use self::request::Allowed;
use self::request::Request;

const FORWARDER: &str = include_str!("../../image/forward.py");
const MOUNTED_AT: &str = "/envbuild/in";
const LONGEST_HEAD: u64 = 64 << 10;
const MOST_CONNECTIONS: usize = 256;
const PATIENCE: Duration = Duration::from_secs(30);

/// It serves until it is dropped.
pub struct Gateway {
    _runtime: Runtime,
    scratch: Scratch,
    rules: Arc<Rules>,
}

struct Rules {
    allowed: Vec<Allowed>,
    log: Box<dyn Fn(&str) + Send + Sync>,
}

impl Gateway {
    /// `log` is given a line for each connection.
    pub fn open(store: &Store, allowed: Vec<Allowed>, log: impl Fn(&str) + Send + Sync + 'static) -> Result<Self> {
        let (scratch, doing) = (store.scratch()?, || "open the gateway");
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().doing(doing)?;
        // A socket's address is too short for most paths in a store.
        let folder = File::open(scratch.dir("gateway")?).doing(doing)?;
        let socket = format!("/proc/self/fd/{}/socket", folder.as_raw_fd());
        let listener = runtime.block_on(async { UnixListener::bind(&socket) }).doing(doing)?;
        let owner = envbuild_store::Owner::current();
        fs::set_permissions(&socket, Permissions::from_mode(0o600)).doing(doing)?;
        std::os::unix::fs::chown(&socket, Some(owner.uid), Some(owner.gid)).doing(doing)?;
        let rules = Arc::new(Rules { allowed, log: Box::new(log) });
        runtime.spawn(accept(listener, rules.clone()));
        Ok(Self { _runtime: runtime, scratch, rules })
    }

    pub fn mount(&self) -> Mount {
        Mount::ReadOnly { from: self.scratch.path().join("gateway"), to: MOUNTED_AT.to_owned() }
    }

    /// A command that starts the forwarder, sets the proxy variables and becomes `argv`.
    pub fn around(&self, argv: Vec<String>) -> Vec<String> {
        // The container's own services are reached directly, unless the user means the host's.
        let is_direct = |name: &&str| self.rules.allowed.iter().all(|allowed| allowed.host != *name);
        let direct = ["localhost", "127.0.0.1"].into_iter().filter(is_direct).collect::<Vec<_>>().join(",");
        let forwarder = ["python", "-ESc", FORWARDER, &format!("{MOUNTED_AT}/socket"), &direct];
        forwarder.map(String::from).into_iter().chain(argv).collect()
    }
}

async fn accept(listener: UnixListener, rules: Arc<Rules>) {
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = room.clone().acquire_owned().await
        && let Ok((client, _)) = listener.accept().await
    {
        let rules = rules.clone();
        // A connection that breaks concerns its client alone.
        tokio::spawn(async move { (serve(BufReader::new(client), &rules).await, drop(place)) });
    }
}

async fn serve(mut client: BufReader<UnixStream>, Rules { allowed, log }: &Rules) -> io::Result<()> {
    let head = timeout(PATIENCE, read_head(&mut client)).await??;
    let Some(request) = head.as_deref().and_then(Request::parse) else {
        log("refused something that is not a request to a proxy");
        return refuse(client, "400 Bad Request").await;
    };
    if !allowed.iter().any(|allowed| allowed.admits(&request)) {
        log(&format!("refused {request}"));
        return refuse(client, "403 Forbidden").await;
    }
    let connected = timeout(PATIENCE, TcpStream::connect(request.to_string())).await;
    let mut server = match connected.unwrap_or_else(|late| Err(late.into())) {
        Ok(server) => server,
        Err(error) => {
            log(&format!("cannot reach {request}: {error}"));
            return refuse(client, "502 Bad Gateway").await;
        }
    };
    log(&format!("allowed {request}"));
    match request.head {
        Some(head) => server.write_all(head.as_bytes()).await?,
        None => client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?,
    }
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}

/// Nothing, if the head is cut short or too long.
async fn read_head(client: &mut BufReader<UnixStream>) -> io::Result<Option<String>> {
    let (mut head, mut client) = (Vec::new(), client.take(LONGEST_HEAD));
    while !head.ends_with(b"\r\n\r\n") && !head.ends_with(b"\n\n") {
        if client.read_until(b'\n', &mut head).await? == 0 {
            return Ok(None);
        }
    }
    Ok(Some(decode(&head)))
}

async fn refuse(mut client: BufReader<UnixStream>, status: &str) -> io::Result<()> {
    client.write_all(format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").as_bytes()).await
}
