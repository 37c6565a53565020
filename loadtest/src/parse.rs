//! These helpers parse values from flags and scenario files, and suggest names for misspellings.

use std::time::Duration;

/// The one of `names` that is most like `wrong`.
pub(crate) fn nearest<'a>(
    wrong: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let wrong: String = wrong.chars().take(64).collect();
    let likeness = |name: &&str| {
        strsim::normalized_damerau_levenshtein(&wrong, name) + strsim::jaro_winkler(&wrong, name)
    };
    names
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// The error message for a name that is not a known `kind`, with the likeliest right name.
pub(crate) fn unknown<'a>(
    kind: &str,
    wrong: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> String {
    format!(
        "`{wrong}` is not a known {kind}; did you mean `{}`?",
        nearest(wrong, names).unwrap_or_default()
    )
}

/// Parses a duration of a simulated link, such as `80ms`.
pub fn link_time(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if time <= Duration::from_secs(10) {
        Ok(time)
    } else {
        Err("it may be at most 10s".into())
    }
}

/// Parses a percentage such as `5%` into a share of 1.
pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let digits = text.strip_suffix('%').or((text == "0").then_some(text));
    let percent = digits
        .and_then(|digits| digits.trim().parse::<f64>().ok())
        .filter(|value| (0.0..=100.0).contains(value));
    percent
        .map(|percent| percent / 100.0)
        .ok_or("write a percentage from 0% to 100%, with the sign")
}
