//! `--help` and completions.

use std::process::Command;

use crate::support::{Envbuild, Ran};

#[test]
fn every_command_has_an_example() {
    let envbuild = Envbuild::sandbox();
    let help = envbuild.run(&["--help"]);
    let listed = help.ok().lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<&str> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    let has_example =
        |command: &&str| *command == "help" || envbuild.run(&[command, "--help"]).ok().contains("\nExample");
    let lacking: Vec<&str> = commands.iter().copied().filter(|command| !has_example(command)).collect();
    assert!(commands.contains(&"build") && lacking.is_empty(), "no example in {lacking:?}");
}

#[test]
fn completions_outlive_their_reader() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Ran::of(Envbuild::sandbox().command(&["completions", "zsh"]).stdout(writer)).ok();
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let script = Envbuild::sandbox().run(&["completions", "bash"]);
    let complete = |words: &str| {
        let ask = r#"COMP_WORDS=(envbuild "$@"); COMP_CWORD=$#
            _envbuild envbuild "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}""#;
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("{}\n{ask}", script.ok())).unwrap();
        Ran::of(Command::new("bash").arg(file.path()).args(words.split(' '))).ok().to_owned()
    };
    assert_eq!(complete("doc"), "doctor");
    assert_eq!(complete("build --no-l"), "--no-ledger");
    assert_eq!(complete("build --probe su"), "suite");
}
