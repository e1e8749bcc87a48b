//! Opens a file as text with rows. Each sheet of a workbook is first written out as such text.

mod split;
mod text;
mod unpacked;
mod workbook;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub use self::split::Splitter;
pub use self::text::Text;
use crate::{FileError, Options};

const FILE_BYTES_MAX: u64 = 1 << 30;
const TOO_LARGE: &str = "the file is larger than 1 GiB; split it between orders";

/// A text file, or one sheet of a workbook.
#[derive(Clone)]
pub struct Origin {
    pub path: PathBuf,
    pub sheet: Option<String>,
}

impl Origin {
    pub fn is_sheet(&self, name: &str) -> bool {
        self.sheet.as_ref().is_some_and(|own| workbook::is_same_name(own, name))
    }
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.path.display())?;
        self.sheet.iter().try_for_each(|sheet| write!(f, ", sheet {}", crate::quoted(sheet)))
    }
}

pub fn open(path: &Path, options: &Options) -> Result<Vec<(Origin, Text)>, FileError> {
    let failed = |problem: &dyn ToString| FileError::new(path.display(), problem.to_string());
    let (file, start) = peek(path).map_err(|error| failed(&error))?;
    let origin = |sheet| Origin { path: path.into(), sheet };
    // The name does not tell: many a report that is called `.xls` is text.
    let Some(container) = workbook::Container::starting_with(&start) else {
        let text = Text::new(Box::new(io::Cursor::new(start).chain(file)), options.encoding);
        return Ok(vec![(origin(None), text)]);
    };
    let sheets = workbook::sheets(file, container, &options.sheets).map_err(|why| failed(&why))?;
    let as_text = |(name, csv)| (origin(Some(name)), Text::new(Box::new(csv), encoding_rs::UTF_8));
    Ok(sheets.into_iter().map(as_text).collect())
}

fn peek(path: &Path) -> io::Result<(File, Vec<u8>)> {
    let (file, mut start) = (File::open(path)?, Vec::new());
    if file.metadata()?.len() > FILE_BYTES_MAX {
        return Err(io::Error::other(TOO_LARGE));
    }
    (&file).take(4).read_to_end(&mut start)?;
    Ok((file, start))
}
