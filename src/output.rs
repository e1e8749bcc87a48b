//! Writing to the terminal.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
pub use ciranda_web::printable;
use ciranda_web::{is_control, printable_lines};
use comfy_table::{Table, presets};

pub const BOLD: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();

/// As `println!`, but a closed pipe is an error and not a panic, and only a terminal gets styles.
macro_rules! say {
    ($($text:tt)*) => {{
        let line = format!($($text)*) + "\n";
        std::io::Write::write_all(&mut anstream::stdout(), line.as_bytes())
    }};
}
pub(crate) use say;

pub fn complain(error: &anyhow::Error) {
    anstream::eprintln!("{BAD}error:{BAD:#} {}", printable_lines(&format!("{error:#}")));
}

pub fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

/// Prints aligned columns.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| printable(&cell))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    let text = table.trim_fmt();
    let (header, rows) = text.split_at(text.find('\n').unwrap_or(text.len()));
    say!("{BOLD}{header}{BOLD:#}{rows}")
}

pub fn json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    let mut out = PrintableJson(io::BufWriter::new(io::stdout().lock()));
    serde_json::to_writer_pretty(&mut out, value).map_err(io::Error::from)?;
    Ok(writeln!(out).and_then(|()| out.flush())?)
}

/// Prints as it goes, since a report can be larger than memory. A serialiser writes whole characters.
struct PrintableJson<W>(W);

impl<W: Write> Write for PrintableJson<W> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        let printable = printable_json(&String::from_utf8_lossy(json));
        self.0.write_all(printable.as_bytes()).map(|()| json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A JSON value as a table's cell.
pub fn cell(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::Null => String::new(),
        serde_json::Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The same JSON, with the control characters that JSON allows in a string escaped as well.
pub fn printable_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        // Characters below a space are already escaped in strings, so any found here are layout.
        if c > ' ' && is_control(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}
