//! The OpenSSL that the interpreter is linked to.

use chrono::{TimeZone, Utc};
use envbuild_model::{Minor, Origin, Reasoned};

use crate::Context;

/// conda-forge builds these interpreters against OpenSSL 1.1 and against 3, which ends a connection otherwise.
const BUILT_TWICE: std::ops::RangeInclusive<Minor> = Minor(3, 7)..=Minor(3, 10);

/// Keeps an environment from before OpenSSL 3 to the one of its day.
pub(crate) fn limit(Context { python, as_of, .. }: Context) -> Option<Reasoned<String>> {
    let is_before = as_of < Utc.with_ymd_and_hms(2021, 9, 7, 0, 0, 0).single()?;
    (is_before && BUILT_TWICE.contains(&python))
        .then(|| Origin::Default("OpenSSL 3 came out in September 2021".into()).decides("openssl<3".into()))
}
