//! Runaways stop at their limit and leave nothing behind. Every hog here is bounded, in case a limit fails.

use envbuild_runtime::Backend;

use crate::rig::{Rig, containers, eventually, is_running};

on_both!(
    an_endless_loop_meets_the_time_limit,
    endless_output_is_cut_and_stopped,
    forks_meet_the_process_limit,
    a_hog_meets_the_memory_limit,
    reserved_and_shared_memory_is_free,
    no_daemon_outlives_its_job,
);

fn assert_nothing_is_left(rig: &Rig) {
    assert!(!is_running(&rig.marker()));
    if rig.executor.backend() == Backend::Docker {
        eventually(|| containers(&rig.marker()).is_empty());
    }
}

fn an_endless_loop_meets_the_time_limit(rig: &Rig) {
    let mut job = rig.job(&format!("trap '' TERM; exec -a {} sleep 300", rig.marker()));
    job.limits.seconds = Some(2);
    let (exit, log) = rig.run(&job);
    assert_eq!((exit.code, exit.limit.as_deref()), (137, Some("the time limit of 2 s")));
    assert!(log.ends_with("[stopped at the time limit of 2 s]\n"));
    assert_nothing_is_left(rig);
}

fn endless_output_is_cut_and_stopped(rig: &Rig) {
    let log = rig.output(&rig.job("echo head; yes | head -c 10000000; echo tail"));
    assert!(log.starts_with("head\n") && log.ends_with("tail\n"));
    assert!(log.contains(&format!("\n[{} bytes cut]\n", 10_000_010 - (8 << 20))));

    let mut job = rig.job("yes");
    job.limits.output = 1 << 20;
    assert_eq!(rig.run(&job).0.limit.as_deref(), Some("the output limit of 1 MiB"));
}

fn forks_meet_the_process_limit(rig: &Rig) {
    let mut job =
        rig.job(&format!(r#"perl -e '$0 = "{}"; for (1..200) {{ last unless fork }} sleep 300'"#, rig.marker()));
    job.limits.processes = 20;
    assert_eq!(rig.run(&job).0.limit.as_deref(), Some("the limit of 20 processes"));
    assert_nothing_is_left(rig);
}

fn a_hog_meets_the_memory_limit(rig: &Rig) {
    let mut job = rig.job(r#"perl -e '$size = 200e6; $hoard = "x" x $size; sleep 300'"#);
    job.limits.memory = 64 << 20;
    assert_eq!(rig.run(&job).0.limit.as_deref(), Some("the memory limit of 64 MiB"));
}

fn reserved_and_shared_memory_is_free(rig: &Rig) {
    let source = "#include <string.h>\n#include <sys/mman.h>\n#include <unistd.h>\nint main(void) {
        char *space = mmap(0, 1L << 36, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        memset(space, 1, 64 << 20);
        fork(); fork(); fork();
        return sleep(1);
    }";
    let mut job = rig.job(r#"cd && gcc -x c - <<<"$SOURCE" && ./a.out"#);
    job.variables.insert("SOURCE".into(), source.into());
    job.limits.memory = 256 << 20;
    assert_eq!(rig.output(&job), "");
}

fn no_daemon_outlives_its_job(rig: &Rig) {
    let marker = rig.marker();
    let script =
        format!("setsid bash -c 'exec -a {marker} sleep 300' & until pgrep -f ^{marker} >/dev/null; do :; done");
    assert_eq!(rig.output(&rig.job(&script)), "");
    assert_nothing_is_left(rig);
}
