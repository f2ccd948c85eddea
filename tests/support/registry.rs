//! Debian's `docker-registry` on loopback.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::json;

/// The account `tester` with the password `open-sesame`, as the registry and as `docker login` keep it.
const HTPASSWD: &str = "tester:$2b$04$BGsof0sdWnxkhYHo5/KjOupGHrbTJ3vIEJsTedJ3cS7lkbGdhgPB6";
const LOGIN: &str = "dGVzdGVyOm9wZW4tc2VzYW1l";

pub struct Registry {
    pub host: String,
    process: Child,
}

impl Registry {
    /// Keeps its images in `folder/registry`. With a `login`, it wants the credentials that it writes to that file.
    pub fn start(folder: &Path, login: Option<&str>) -> Self {
        let host = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let storage = json!({"filesystem": {"rootdirectory": folder.join("registry")}});
        let mut config = json!({"version": "0.1", "http": {"addr": host}, "storage": storage});
        if let Some(login) = login {
            fs::write(folder.join("htpasswd"), HTPASSWD).unwrap();
            fs::write(folder.join(login), json!({"auths": {&host: {"auth": LOGIN}}}).to_string()).unwrap();
            config["auth"] = json!({"htpasswd": {"realm": "test", "path": folder.join("htpasswd")}});
        }
        fs::write(folder.join("registry.yml"), config.to_string()).unwrap();
        let mut serve = Command::new("docker-registry");
        serve.arg("serve").arg(folder.join("registry.yml")).stdout(Stdio::null()).stderr(Stdio::null());
        let mut registry = Self { host, process: serve.spawn().expect("docker-registry is installed") };
        while TcpStream::connect(&registry.host).is_err() {
            assert!(registry.process.try_wait().unwrap().is_none(), "the registry stopped");
            std::thread::sleep(Duration::from_millis(20));
        }
        registry
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
