//! What a job has, and what it cannot reach.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use envbuild_model::Fault;
use envbuild_runtime::Mount;
use envbuild_store::Owner;

use crate::rig::Rig;

on_both!(
    runs_as_an_account_without_privileges,
    has_only_its_own_variables,
    arguments_stay_text,
    exit_codes_are_a_shells,
    sees_no_file_or_process_of_the_host,
    cannot_reach_the_hosts_listeners,
    has_a_loopback_and_a_name,
    cannot_write_the_root_or_a_layer,
    private_folders_start_empty,
);

fn runs_as_an_account_without_privileges(rig: &Rig) {
    let log = rig.output(&rig.job("id -un; id -u; grep -E '^(CapPrm|CapEff|NoNewPrivs)' /proc/self/status | cut -f2"));
    assert_eq!(log, format!("tester\n{}\n0000000000000000\n0000000000000000\n1\n", Owner::current().uid));
}

fn has_only_its_own_variables(rig: &Rig) {
    let mut job = rig.job("");
    job.argv = vec!["env".into()];
    job.variables.insert("odd.name".into(), "$HOME `id`".into());
    let log = rig.output(&job);
    let names: Vec<_> = log.lines().map(|line| line.split_once('=').unwrap().0).collect();
    assert_eq!(names, ["HOME", "HOSTNAME", "LANG", "LOGNAME", "PATH", "PWD", "USER", "odd.name"]);
    assert!(log.ends_with("odd.name=$HOME `id`\n"));

    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    assert!(!rig.run(&rig.job("cat /proc/[0-9]*/environ")).1.contains("CARGO_MANIFEST_DIR"));
}

fn arguments_stay_text(rig: &Rig) {
    let mut job = rig.job("");
    job.argv = ["printf", "%s|", "a b", "$(id)", "", "--x", "A=1"].map(String::from).into();
    assert_eq!(rig.output(&job), "a b|$(id)||--x|A=1|");
    job.argv.push("a\0b".into());
    assert_eq!(rig.executor.run(&job).unwrap_err().fault, Fault::Build);
}

fn exit_codes_are_a_shells(rig: &Rig) {
    let (exit, log) = rig.run(&rig.job("echo one; echo two >/dev/stderr; echo three; exit 7"));
    assert_eq!((exit.code, exit.limit, log.as_str()), (7, None, "one\ntwo\nthree\n"));
    let (exit, log) = rig.run(&rig.job("kill -KILL $$"));
    assert_eq!((exit.code, exit.limit, log.as_str()), (137, None, ""));
    let mut job = rig.job("");
    job.argv = vec!["no-such-program".into()];
    assert_eq!(rig.run(&job).0.code, 127);
}

fn sees_no_file_or_process_of_the_host(rig: &Rig) {
    let secret = rig.folder("host", &[("secret", "")]).join("secret");
    let mut job = rig
        .job(r#"ls "$SECRET" 2>/dev/null; find /run /var/run/ /root /srv /mnt -mindepth 1; echo /proc/[0-9]* | wc -w"#);
    job.variables.insert("SECRET".into(), secret.to_str().unwrap().into());
    let log = rig.output(&job);
    assert!(log.trim().parse::<u32>().is_ok_and(|processes| processes < 8), "{log}");
    let names = rig.output(&rig.job("cat /etc/hostname /etc/hosts /etc/resolv.conf"));
    let ours = ["hostname", "hosts", "resolv.conf"]
        .map(|name| fs::read_to_string(rig.root.path().join("etc").join(name)).unwrap());
    assert_eq!(names, ours.concat());
    assert!(!names.contains("nameserver"));
}

fn cannot_reach_the_hosts_listeners(rig: &Rig) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap();
    let path = tempfile::tempdir().unwrap();
    let engine = UnixListener::bind(path.path().join("engine.sock")).unwrap();
    let unnamed = UnixListener::bind_addr(&SocketAddr::from_abstract_name(rig.marker()).unwrap()).unwrap();
    let script = format!(
        r#"(: >/dev/tcp/127.0.0.1/{}) 2>/dev/null || echo refused
           perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new($_) or print "refused\n" for "{}/engine.sock", "\0{}"'"#,
        port.local_addr().unwrap().port(),
        path.path().display(),
        rig.marker(),
    );
    assert_eq!(rig.output(&rig.job(&script)), "refused\n".repeat(3));
    port.set_nonblocking(true).unwrap();
    assert_eq!(port.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    for listener in [engine, unnamed] {
        listener.set_nonblocking(true).unwrap();
        assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    }
}

fn has_a_loopback_and_a_name(rig: &Rig) {
    let script = r#"perl -MIO::Socket::INET -e '
        $server = IO::Socket::INET->new(Listen => 1, LocalAddr => "localhost:5432") or die;
        IO::Socket::INET->new("$ARGV[0]:5432") or die' "$(hostname)" && tail -n +2 /proc/net/route"#;
    assert_eq!(rig.output(&rig.job(script)), "");
}

fn cannot_write_the_root_or_a_layer(rig: &Rig) {
    let layer = rig.folder("layer", &[("file", "same")]);
    let mut job = rig.job(
        "for path in /new /usr/new /etc/passwd /var/new /testbed/new /envbuild/in/file /envbuild/in/new; do
             (echo changed >>$path) 2>/dev/null && echo $path
         done; true",
    );
    job.mounts.push(Mount::ReadOnly { from: layer.clone(), to: "/envbuild/in".into() });
    assert_eq!(rig.output(&job), "");
    assert_eq!(fs::read_to_string(layer.join("file")).unwrap(), "same");
}

fn private_folders_start_empty(rig: &Rig) {
    let job =
        rig.job("set -e; for folder in /tmp /var/tmp /dev/shm /run ~; do ls -A $folder; touch $folder/left; done");
    assert_eq!([rig.output(&job), rig.output(&job)], ["", ""]);
}
