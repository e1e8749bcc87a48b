//! Some cells can be read in two ways. The rest of the file often shows which was meant.

/// What a cell means under each of two conventions, such as day first and month first.
pub enum Reading<Convention, T> {
    Invalid,
    /// The convention makes no difference.
    Plain(T),
    /// Only this convention makes sense of the cell.
    Only(Convention, T),
    Ambiguous,
}

impl<Convention: Copy, T: PartialEq> Reading<Convention, T> {
    pub fn under(conventions: [Convention; 2], read: impl Fn(Convention) -> Option<T>) -> Self {
        match conventions.map(read) {
            [None, None] => Self::Invalid,
            [Some(value), None] => Self::Only(conventions[0], value),
            [None, Some(value)] => Self::Only(conventions[1], value),
            [Some(one), Some(other)] if one == other => Self::Plain(one),
            [Some(_), Some(_)] => Self::Ambiguous,
        }
    }
}

/// The convention that a file's cells prove, if some prove one and none proves the other.
pub fn proven<Convention: PartialEq, T>(
    readings: impl Iterator<Item = Reading<Convention, T>>,
) -> Option<Convention> {
    let mut proofs = readings.filter_map(|reading| match reading {
        Reading::Only(convention, _) => Some(convention),
        _ => None,
    });
    let first = proofs.next()?;
    proofs.all(|other| other == first).then_some(first)
}
