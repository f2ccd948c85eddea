//! `run --allow`, against two servers of the test's own.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::TcpListener;

use crate::support::{BACKENDS, Envbuild, Project};

const CLIENT: &str = r#"
import http.client, os, sys, urllib.request
allowed, other = sys.argv[1:]

def plain(host):
    return urllib.request.urlopen("http://%s/?key=private" % host).read()

def tunnelled(host):
    connection = http.client.HTTPConnection(os.environ["HTTPS_PROXY"].split("/")[-1])
    connection.set_tunnel(host)
    connection.request("GET", "/")
    return connection.getresponse().read()

for ask in (plain, tunnelled):
    print(ask(allowed).decode())
    try:
        ask(other)
    except OSError as error:
        print("403" in str(error))
"#;

#[test]
fn the_gateway_reaches_the_allowed_host_and_no_other() {
    let [allowed, other] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [yes, no] = [&allowed, &other].map(|server| server.local_addr().unwrap().to_string());
    std::thread::spawn(move || {
        for mut client in allowed.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
            client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello").unwrap();
        }
    });
    let project = Project::greeter();
    for envbuild in BACKENDS.map(Envbuild::on) {
        let record = envbuild.ready(&project, &[]);
        let id = record["id"].as_str().unwrap();
        let ran = envbuild.run(&["run", id, "--allow", &yes, "--", "python", "-c", CLIENT, &yes, &no]);
        assert_eq!(ran.ok(), "hello\nTrue\nhello\nTrue");
        assert_eq!(ran.stderr, format!("gateway: allowed {yes}\ngateway: refused {no}\n").repeat(2));
        assert_eq!(envbuild.run(&["run", id, "--allow", "*.example", "--", "true"]).code, 2);
    }
    other.set_nonblocking(true).unwrap();
    assert_eq!(other.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
