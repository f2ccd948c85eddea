//! Text as people save it, and logs as people read them.

/// Decodes UTF-8, or UTF-16 with a byte order mark, and ends every line with `\n`.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// The last `lines` lines of a log, after a line that says how many were cut.
pub fn tail(log: &str, lines: usize) -> String {
    let all: Vec<&str> = log.trim_end().lines().collect();
    match all.len().saturating_sub(lines) {
        0 => all.join("\n"),
        cut => format!("[{cut} earlier lines cut]\n{}", all[cut..].join("\n")),
    }
}
