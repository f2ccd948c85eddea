//! Text that stays text in a shell script.

/// One word that a POSIX shell reads back as `text`.
pub(crate) fn quote(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_./:".contains(&byte);
    match !text.is_empty() && text.bytes().all(is_plain) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// Whether a shell or a Dockerfile can set a variable of this name.
pub(crate) fn is_variable(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_quoted_text_is_one_word(text in "[ -~\n\té]{0,24}") {
            prop_assert_eq!(shlex::split(&super::quote(&text)), Some(vec![text]));
        }
    }
}
