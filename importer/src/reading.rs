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

/// What a file's cells have shown so far.
#[derive(Clone, Copy, PartialEq)]
pub enum Proof<Convention> {
    None,
    Of(Convention),
    OfBoth,
}

impl<Convention: Copy + PartialEq> Proof<Convention> {
    pub fn take<T>(&mut self, reading: Reading<Convention, T>) {
        if let Reading::Only(convention, _) = reading {
            let agrees = [Self::None, Self::Of(convention)].contains(self);
            *self = if agrees { Self::Of(convention) } else { Self::OfBoth };
        }
    }

    pub fn is_none(self) -> bool {
        self == Self::None
    }

    /// The one that some cells prove, if none proves the other.
    pub fn convention(self) -> Option<Convention> {
        if let Self::Of(convention) = self { Some(convention) } else { None }
    }
}
