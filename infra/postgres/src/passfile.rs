//! libpq's password file, whose lines are `host:port:database:user:password`.

use std::{env, fs, io, path::Path};

use crate::Error;
use crate::keywords::Keywords;

pub(crate) struct Passfile(String);

impl Passfile {
    /// Empty if a password is set. A named file must be usable, but a bad `~/.pgpass` is ignored.
    pub fn read(keywords: &Keywords) -> Result<Self, Error> {
        Ok(Self(match (keywords.get("password"), keywords.get("passfile")) {
            (Some(_), _) => String::new(),
            (None, Some(file)) => read_private(file.text().as_ref())
                .map_err(|error| file.refuse(format!("names a file that is of no use: {error}")))?,
            (None, None) => env::home_dir()
                .and_then(|home| read_private(&home.join(".pgpass")).ok())
                .unwrap_or_default(),
        }))
    }

    /// The password of the first line that matches the host, port, database and user.
    pub fn find(&self, wanted: [&str; 4]) -> Option<String> {
        self.0.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
            let mut fields = fields(line).into_iter();
            let matches =
                |wanted| fields.next().is_some_and(|field| field == "*" || field == wanted);
            if wanted.into_iter().all(matches) { fields.next() } else { None }
        })
    }
}

fn read_private(file: &Path) -> io::Result<String> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&fs::metadata(file)?) & 0o077 != 0 {
        return Err(io::Error::other("others have access to it; chmod 600 it"));
    }
    fs::read_to_string(file)
}

/// A backslash takes the next character literally.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or(character)),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}
