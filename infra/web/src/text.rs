//! Making other people's text safe to show, on a page or in a terminal.

/// Whether a character acts on the text around it: it moves the cursor, changes colours, or sets
/// the direction of what follows. Right-to-left letters need none of these. The direction marks and
/// the joiners, which such text does use, act only as a letter would, and so do not count.
pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with a space for each control character.
pub fn printable(text: &str) -> String {
    text.replace(is_control, " ")
}

/// As [`printable`], but line feeds stay.
pub fn printable_lines(text: &str) -> String {
    text.replace(|c| c != '\n' && is_control(c), " ")
}
