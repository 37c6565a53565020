//! World files and other hand-written TOML files share this text decoding and wording of errors.

use std::borrow::Cow;

/// Decodes UTF-8, or UTF-16 with a byte order mark, which Windows PowerShell writes.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    crate::files::text(bytes)
}

pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text
        .bytes()
        .take(offset)
        .filter(|&byte| byte == b'\n')
        .count()
}

/// Describes an error by its line number, key and cause. The `toml` crate's own message would quote
/// the line, which may hold a password.
pub fn describe_syntax_error(text: &str, error: &toml::de::Error) -> String {
    let number = line_at(text, error.span().map_or(0, |span| span.start));
    let line = text.lines().nth(number - 1).unwrap_or_default();
    let mut message = format!("line {number}: {}", error.message());
    if let Some(key) = key_of(line) {
        message += &format!(", in `{key}`");
    }
    // Text pasted from a web page brings special spaces, which nobody can see.
    let is_invisible =
        |letter: &char| !letter.is_ascii() && (letter.is_whitespace() || *letter == '\u{200b}');
    if let Some(letter) = line.chars().find(is_invisible) {
        message += &format!(
            "; the line has the special space U+{:04X}",
            u32::from(letter)
        );
    }
    message
}

/// The key that `line` sets, if any. A base64 token may end in `=` too, but no value follows it.
fn key_of(line: &str) -> Option<&str> {
    let (key, value) = line.split_once('=')?;
    let key = key.trim();
    let is_bare = !key.is_empty()
        && key
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "_-.".contains(letter));
    (is_bare && !value.trim().trim_start_matches('=').is_empty()).then_some(key)
}

/// Why `version` is refused. `written` is its value as the file has it, and `kind` its TOML type.
pub fn describe_wrong_version(written: &str, kind: &str, supported: i64) -> String {
    match kind {
        "integer" => {
            format!("`version` is {written}, but this build reads only version {supported}")
        }
        "string" => format!(
            "`version` is the string {written}, but must be the number {supported}, without quotes"
        ),
        _ => format!("`version` is of type {kind}, but must be the whole number {supported}"),
    }
}
