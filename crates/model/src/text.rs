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

/// The text with the user and password taken out of its web addresses.
pub fn without_credentials(text: &str) -> String {
    let mut parts = text.split("://");
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part.split(|c: char| c == '/' || c.is_whitespace()).next().unwrap_or(part);
        let host = authority.rfind('@').filter(|at| &part[..*at] != "git").map_or(0, |at| at + 1);
        clean.push_str("://");
        clean.push_str(&part[host..]);
    }
    clean
}

/// The lines that Python prints between chained exceptions start so.
pub const CHAINED: [&str; 2] = ["During handling of the above exception", "The above exception was the direct cause"];
/// The pattern of a frame in a traceback of Python's or of pytest's. Either group is the frame's file.
pub const FRAME: &str = r#"^(?:E? +File "([^"]+)", line [0-9]+|([^ ]+\.pyx?):[0-9]+: in )"#;
