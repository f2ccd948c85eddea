use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::Minor;

fn requirement(text: &str) -> Requirement {
    text.parse().unwrap()
}

fn version(text: &str) -> Version {
    text.parse().unwrap()
}

#[test]
fn every_fixup_mends_its_example() {
    for (_, _, (before, after)) in legacy::FIXUPS {
        let specifiers: Specifiers = before.parse().unwrap();
        assert_eq!((specifiers.as_str(), specifiers.standard().as_str()), (*before, *after));
    }
}

#[test]
fn legacy_versions_keep_their_place() {
    let ordered =
        ["1.0-SNAPSHOT", "1.0", "1.0-fork2", "2.8.dev0dev-20270102", "2.8", "2004d", "2011c", "2011k", "2011.1"];
    assert!(ordered.map(version).is_sorted_by(|a, b| a < b));
    assert_eq!(version("2004d").to_string(), "2004d");
    assert_eq!(version("1.0"), version("1.0.0"));
    assert!("dev".parse::<Version>().is_err());
}

#[test]
fn legacy_requirements_mean_what_they_meant() {
    let pytz = requirement("pytz (>=2011k)");
    assert!(pytz.specifiers().contains(&version("2011n")) && pytz.specifiers().contains(&version("2019.1")));
    assert!(!pytz.specifiers().contains(&version("2011j")));
    assert!(requirement("pytz>dev").specifiers().is_empty());
    assert_eq!(requirement("pytz==2013d").specifiers().pinned().unwrap().as_str(), "2013d");
    assert_eq!(requirement("Zope.Interface (3.5)").specifiers().standard(), "==3.5.*");
}

#[test]
fn what_is_no_requirement_is_refused() {
    let deep = format!("a; {}os_name == 'posix'{}", "(".repeat(5000), ")".repeat(5000));
    for text in ["", "foo_>=1", "foo=1", "foo bar", "./path", "git+https://x.test/y", "foo[a", "a; b", "a @", &deep] {
        assert!(text.parse::<Requirement>().is_err(), "{text}");
    }
}

#[test]
fn an_address_stays_as_written() {
    let linked = requirement("foo[A_b] @ https://x.test/${HOME}/a;b.zip ; os_name == 'nt'");
    assert_eq!((linked.url(), linked.marker()), (Some("https://x.test/${HOME}/a;b.zip"), Some("os_name == 'nt'")));
    assert_eq!(linked.extras(), [Name::new("a-b")]);
    assert_eq!(linked.without_marker().and_marker("extra == 'x'").url(), linked.url());
}

#[test]
fn markers_are_judged_for_linux() {
    for (marker, on_27, on_310) in [
        ("python_version in '2.6,2.7'", true, false),
        ("python_version not in '2.6 2.7'", false, true),
        ("python_version<'3.9'", true, false),
        ("'3' <= python_version and sys.platform != 'win32'", false, true),
        ("sys_platform == 'linux2' or os_name == 'nt' and python_version > '3'", true, false),
        ("'linux' in sys_platform and (extra == 'Dev_Tools')", true, true),
        ("extra == 'docs'", false, false),
        ("extra == 'ssl:sys_platform==\"win32\"'", false, false),
    ] {
        let marked = requirement("a").and_marker(marker);
        let holds = |python| marked.applies(python, &[Name::new("dev-tools")]);
        assert_eq!((holds(Minor(2, 7)), holds(Minor(3, 10))), (on_27, on_310), "{marker}");
    }
}

#[test]
fn a_python_is_admitted_by_any_of_its_patch_releases() {
    let specifiers: Specifiers = ">=3.6.2, !=3.7.*, <3.9".parse().unwrap();
    let admitted: Vec<u8> = (4..12).filter(|&minor| specifiers.admits(Minor(3, minor))).collect();
    assert_eq!(admitted, [6, 8]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn ranges_that_share_a_version_meet(
        ranges in [r"((<|<=|>|>=|==|!=|~=)[0-2]\.[0-2],|[=!]=[0-2]\.\*,){0,3}"; 2],
        shared in r"[0-3]\.[0-3](\.[0-3])?",
    ) {
        let [one, other] = ranges.map(|range| range.parse::<Specifiers>().unwrap());
        prop_assert!(one.meets(&other) || !one.contains(&version(&shared)) || !other.contains(&version(&shared)));
        let [below, above] = [format!("{one}<1"), format!("{other}>=1")].map(|text| text.parse::<Specifiers>().unwrap());
        prop_assert!(!below.meets(&above));
    }

    #[test]
    fn any_text_is_refused_or_read_back(
        text in r#"[a_é]{1,2}(\[a?\]?)?([<>=!~@( ]{1,2}[0-9][0-9.*+xkdev-]{0,5},?){0,2}(; ?(extra|python_version) ?(in|<|==|~=) ?'[0-9.*a_]{0,4}')?"#
    ) {
        if let Ok(parsed) = text.parse::<Requirement>() {
            prop_assert_eq!(&requirement(parsed.as_str()), &parsed);
            prop_assert!(parsed.specifiers().standard().parse::<pep440_rs::VersionSpecifiers>().is_ok());
            prop_assert!(parsed.without_marker().applies(Minor(3, 7), &[]));
        }
    }

    #[test]
    fn a_version_equals_its_surrogate_and_satisfies_its_pin(text in "[0-9][0-9a-z._+-]{0,10}") {
        let parsed = version(&text);
        prop_assert_eq!(&version(&parsed.standard()), &parsed);
        prop_assert!(Requirement::pin(&Name::new("a"), &parsed).specifiers().contains(&parsed));
    }
}
