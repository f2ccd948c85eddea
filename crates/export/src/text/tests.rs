use envbuild_model::lock::Lock;

use super::*;

const LOCK: &str = r#"
format = 1
commit = "c0ffee"
as_of = "2019-06-15T12:00:00Z"
python = "3.7"
system = { release = "bookworm", base = "sha256:0" }
conda = [{ name = "python", version = "3.7.12", file = "linux-64/python-3.7.12-h1_cpython.tar.bz2", hash = "md5:0" }]
packages = [{ name = "six", version = "1.12.0", file = "six-1.12.0-py2.py3-none-any.whl", sha256 = "ab" }]
setup = {}
"#;

fn lock(more_packages: &str) -> Lock {
    Lock::from_text(&LOCK.replace(r#""ab" }"#, &format!(r#""ab" }}, {more_packages}"#)), "a test").unwrap()
}

#[test]
fn hashes_are_given_for_all_or_for_none() {
    assert!(requirements(&lock("")).ends_with("\nsix==1.12.0 --hash=sha256:ab\n"));
    let git = lock(r#"{ name = "a", version = "1", git = "https://git.example/a", commit = "1f" }"#);
    assert!(requirements(&git).ends_with("\nsix==1.12.0\na @ git+https://git.example/a@1f\n"));
    assert!(pylock(&git, "files").unwrap().contains("commit-id = \"1f\""));
}

#[test]
fn an_address_cannot_add_an_option_or_read_a_variable() {
    let lock = lock(r#"{ name = "a", version = "1", url = "https://x.example/${KEY}\n-i b", sha256 = "cd" }"#);
    assert!(requirements(&lock).ends_with("\na @ https://x.example/%24%7BKEY%7D%0A-i%20b --hash=sha256:cd\n"));
}

#[test]
fn conda_packages_are_pinned_by_build() {
    assert!(conda(&lock("")).contains("  - \"python=3.7.12=h1_cpython\"\n"));
}

#[test]
fn a_repository_cannot_add_an_instruction() {
    let mut lock = lock("");
    let project = envbuild_model::plan::Project { dir: "a\nRUN b".into(), ..Default::default() };
    lock.setup.projects.push(envbuild_model::plan::Project { build: Some(Default::default()), ..project });
    lock.setup.variables.insert("A".into(), r#"$HOME "x" \"#.into());
    let text = dockerfile(&lock, Checkout::Copied).unwrap();
    assert!(text.contains(r#"ENV A="\$HOME \"x\" \\""#) && !text.contains("\nRUN b"), "{text}");
    lock.setup.variables.insert("B".into(), "x\nRUN b".into());
    assert!(dockerfile(&lock, Checkout::Copied).unwrap_err().cause.contains("\"B\""));
}
