//! One row of cells.

/// Neither byte occurs in UTF-8, so no cell can hold one.
const CELL_END: u8 = 0xff;
const ROW_END: u8 = 0xfe;

#[derive(Clone, Default)]
pub struct Row {
    /// As a spreadsheet counts: from 1, with empty rows.
    pub number: u32,
    text: String,
    /// Where each cell ends in the text.
    ends: Vec<u32>,
}

impl Row {
    pub fn new(number: u32) -> Self {
        Self { number, ..Self::default() }
    }

    /// Adds a cell, without its padding.
    pub fn push(&mut self, cell: &str) {
        let is_padding = |c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}');
        self.text.push_str(cell.trim_matches(is_padding));
        self.ends.push(self.text.len() as u32);
    }

    pub fn is_blank(&self) -> bool {
        self.text.is_empty()
    }

    pub fn width(&self) -> usize {
        self.ends.len()
    }

    /// Empty if the row is too short to have it.
    pub fn cell(&self, column: usize) -> &str {
        let Some(&end) = self.ends.get(column) else { return "" };
        let start = column.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start as usize..end as usize]
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|column| self.cell(column))
    }

    pub fn has_cells_of(&self, other: &Self) -> bool {
        (&self.text, &self.ends) == (&other.text, &other.ends)
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend(self.number.to_le_bytes());
        for cell in self.cells() {
            out.extend(cell.as_bytes());
            out.push(CELL_END);
        }
        out.push(ROW_END);
    }

    /// Takes the first row off bytes that [`Self::encode`] wrote.
    pub fn decode(bytes: &mut &[u8]) -> Option<Self> {
        let (number, rest) = bytes.split_first_chunk()?;
        let (cells, rest) = rest.split_at(rest.iter().position(|&byte| byte == ROW_END)?);
        let (mut text, mut ends) = (Vec::with_capacity(cells.len()), Vec::new());
        for cell in cells.strip_suffix(&[CELL_END])?.split(|&byte| byte == CELL_END) {
            text.extend_from_slice(cell);
            ends.push(text.len() as u32);
        }
        *bytes = &rest[1..];
        Some(Self {
            number: u32::from_le_bytes(*number),
            text: String::from_utf8(text).ok()?,
            ends,
        })
    }
}
