use std::borrow::Cow;
use std::error::Error;

use bytes::BytesMut;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

const ESCAPE: char = '\u{1}';

/// Any string, in a `text` column. PostgreSQL refuses a NUL, and would fail everything else in the
/// statement with it. So NUL and U+0001 are stored as pairs that sort as they do.
#[derive(Debug)]
pub struct Text<'a>(pub Cow<'a, str>);

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        Self(text.into())
    }
}

impl ToSql for Text<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        if self.0.contains('\0') || self.0.contains(ESCAPE) {
            let escaped = self.0.replace(ESCAPE, "\u{1}\u{2}").replace('\0', "\u{1}\u{1}");
            out.extend_from_slice(escaped.as_bytes());
        } else {
            out.extend_from_slice(self.0.as_bytes());
        }
        Ok(IsNull::No)
    }

    fn accepts(kind: &Type) -> bool {
        *kind == Type::TEXT
    }

    to_sql_checked!();
}

impl<'a> FromSql<'a> for Text<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        let text = str::from_utf8(raw)?;
        Ok(if text.contains(ESCAPE) {
            Self(text.replace("\u{1}\u{1}", "\0").replace("\u{1}\u{2}", "\u{1}").into())
        } else {
            text.into()
        })
    }

    fn accepts(kind: &Type) -> bool {
        *kind == Type::TEXT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_string_comes_back_and_keeps_its_place_in_the_order() {
        let letters = ["", "\0", "\u{1}", "\u{2}", "é"];
        let mut texts = vec![String::new()];
        for _ in 0..4 {
            texts = texts.iter().flat_map(|text| letters.map(|l| format!("{text}{l}"))).collect();
        }
        texts.sort();
        let store = |text: &String| {
            let mut stored = BytesMut::new();
            Text::from(text.as_str()).to_sql(&Type::TEXT, &mut stored).unwrap();
            assert!(!stored.contains(&0));
            assert_eq!(Text::from_sql(&Type::TEXT, &stored).unwrap().0, *text);
            stored
        };
        assert!(texts.iter().map(store).is_sorted());
    }
}
