use envbuild_spec::{History, SpecFile, Subject, select};

/// A commit whose history is the hashes made of these digits.
struct Ancestors(&'static str);

impl History for Ancestors {
    fn holds(&self, commit: &str) -> bool {
        self.reaches(commit)
    }

    fn reaches(&self, commit: &str) -> bool {
        self.0.chars().any(|digit| commit == hash(digit))
    }
}

fn hash(digit: char) -> String {
    digit.to_string().repeat(40)
}

fn selected(ancestors: &'static str, name: &str, version: Option<&str>, own: Option<&SpecFile>) -> Option<String> {
    let [root, one, two, end] = ['0', '1', '2', '3'].map(hash);
    let text = format!(
        "repository = 'acme/tool'\nroots = ['{root}']\n[[version]]\nlabel = 'one'\nfrom = '{one}'\n\
         [[version]]\nlabel = 'two'\nfrom = '{two}'\nuntil = '{end}'\n[[version]]\nlabel = 'loose'"
    );
    let users = [SpecFile::parse_outside("tool.toml", &text).unwrap()];
    let subject = Subject { history: &Ancestors(ancestors), name, version };
    select(subject, &users, own).unwrap().map(|spec| spec.name().to_owned())
}

#[test]
fn the_latest_range_that_has_started_counts() {
    let found = ["0", "01", "012", "02", "0123"].map(|ancestors| selected(ancestors, "a-fork", None, None));
    let expected = [None, Some("tool.toml one"), Some("tool.toml two"), Some("tool.toml two"), None];
    assert_eq!(found.each_ref().map(Option::as_deref), expected);
}

#[test]
fn a_label_outranks_the_range_and_an_unknown_one_does_not() {
    assert_eq!(selected("01", ".", Some("loose"), None).unwrap(), "tool.toml loose");
    assert_eq!(selected("01", ".", Some("9.9"), None).unwrap(), "tool.toml one");
}

#[test]
fn a_shallow_clone_is_known_by_its_name() {
    for name in ["acme/tool", "https://example.org/Acme/tool.git", "git@example.org:acme/tool"] {
        assert_eq!(selected("", name, Some("one"), None).unwrap(), "tool.toml one");
    }
    assert_eq!(selected("", "not-acme/tool", Some("one"), None), None);
}

#[test]
fn a_folder_comes_before_the_repositorys_own_file() {
    let own = SpecFile::parse("envbuild.toml", "[common]\npython = '3.9'").unwrap();
    assert_eq!(selected("01", ".", None, Some(&own)).unwrap(), "tool.toml one");
    assert_eq!(selected("0", ".", None, Some(&own)).unwrap(), "envbuild.toml");
}

#[test]
fn every_official_spec_is_found_by_its_name_and_label() {
    for file in envbuild_spec::official_files().unwrap() {
        for spec in [file.specs().first().unwrap(), file.specs().last().unwrap()] {
            let [_, name, label] = spec.name().split(' ').collect::<Vec<_>>()[..] else { panic!("{}", spec.name()) };
            assert_eq!(selected("", name, Some(label), None).unwrap(), spec.name());
        }
    }
}
