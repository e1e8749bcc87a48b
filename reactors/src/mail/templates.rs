//! Each occasion has a text template, whose first line is the subject, and an HTML one.

use std::fs;
use std::path::Path;

use ciranda_runtime::Failure;
use include_dir::{Dir, include_dir};
use minijinja::value::Serde;
use minijinja::{Environment, Error, UndefinedBehavior, Value};

use super::facts::Facts;
use crate::BadSetting;

const OCCASIONS: [&str; 11] = [
    "created",
    "backordered",
    "confirmed",
    "paid",
    "lapsed",
    "edited",
    "unavailable",
    "dispatched",
    "cancelled",
    "returned",
    "refunded",
];

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");

pub(super) struct Templates(Environment<'static>);

pub(super) struct Rendered {
    pub subject: String,
    pub text: String,
    pub html: String,
}

impl Templates {
    /// Tries every template on sample orders, so that a mistake fails on starting, not in a mail.
    pub fn load(overrides: Option<&Path>) -> Result<Self, BadSetting> {
        let bad = |problem| BadSetting(format!("--mail-templates: {problem}"));
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        let built_in = BUILT_IN.files().filter_map(|file| {
            Some((file.path().to_str()?.to_owned(), file.contents_utf8()?.to_owned()))
        });
        let overrides = overrides.map(read_folder).transpose().map_err(bad)?;
        for (name, source) in built_in.chain(overrides.into_iter().flatten()) {
            environment.add_template_owned(name, source).map_err(|error| bad(error.to_string()))?;
        }
        let templates = Self(environment);
        for occasion in OCCASIONS {
            for sample in Facts::samples(occasion) {
                let mail = templates.fill(occasion, &sample);
                if mail.map_err(|error| bad(innermost(&error).to_string()))?.subject.is_empty() {
                    return Err(bad(format!("{occasion}.txt must start with the subject")));
                }
            }
        }
        Ok(templates)
    }

    pub fn render(&self, occasion: &str, facts: &Facts) -> Result<Rendered, Failure> {
        // The error's message is not shown, since it may quote personal data.
        self.fill(occasion, facts).map_err(|error| {
            let error = innermost(&error);
            let (name, line) = (error.name().unwrap_or(occasion), error.line().unwrap_or(1));
            Failure::Permanent(format!("template {name}, line {line}: {}", error.kind()))
        })
    }

    fn fill(&self, occasion: &str, facts: &Facts) -> Result<Rendered, Error> {
        let facts = Value::from(Serde(facts));
        let fill = |form| self.0.get_template(&format!("{occasion}.{form}"))?.render(facts.clone());
        let (text, html) = (fill("txt")?, fill("html")?);
        let (subject, text) = text.trim_start().split_once('\n').unwrap_or((&text, ""));
        Ok(Rendered { subject: subject.trim().into(), text: format!("{}\n", text.trim()), html })
    }
}

/// An error in an included template is wrapped in one about the `include`.
fn innermost(error: &Error) -> &Error {
    let inner = std::error::Error::source(error).and_then(|source| source.downcast_ref());
    inner.map_or(error, innermost)
}

fn read_folder(folder: &Path) -> Result<Vec<(String, String)>, String> {
    let unreadable = |path: &Path, error| format!("{}: {error}", path.display());
    let mut templates = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| unreadable(folder, error))? {
        let path = entry.map_err(|error| unreadable(folder, error))?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if name.starts_with('.') || !(name.ends_with(".txt") || name.ends_with(".html")) {
            continue;
        }
        if !name.starts_with('_') && !BUILT_IN.contains(&name) {
            return Err(format!(
                "{name} is for none of {}; start its name with _ if other templates include it",
                OCCASIONS.join(", ")
            ));
        }
        let bytes = fs::read(&path).map_err(|error| unreadable(&path, error))?;
        let (source, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
        if is_damaged {
            return Err(format!("{name} is not UTF-8"));
        }
        templates.push((name, source.into_owned()));
    }
    Ok(templates)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(files: &[(&str, &[u8])]) -> Result<Templates, BadSetting> {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        Templates::load(Some(folder.path()))
    }

    #[test]
    fn a_template_saved_on_windows_replaces_only_its_own() {
        let saved = "\u{feff}Pedido {{ order.id }} pago\r\n\r\nOlá, {{ buyer.name }}\r\n";
        let templates = load(&[("paid.txt", saved.as_bytes()), (".DS_Store", b"\xff")]).unwrap();
        let sample = Facts::samples("paid").next().unwrap();
        let paid = templates.render("paid", &sample).unwrap();
        assert_eq!((&*paid.subject, &*paid.text), ("Pedido 1 pago", "Olá, Sample\n"));
        assert!(paid.html.contains("1.00 GBP"));
        assert_eq!(templates.render("created", &sample).unwrap().subject, "We have your order 1");
    }

    #[test]
    fn a_mistake_in_a_template_is_named_at_the_start() {
        let mistakes: [(&str, &[u8], &str); 8] = [
            ("paid.txt", b"Paid\n{% if %}", "paid.txt:2"),
            ("paid.html", b"{{ order.totl }}", "paid.html:1"),
            ("paid.html", b"{{ parcel.tracking }}", "paid.html:1"),
            ("cancelled.html", b"{% if reason == 'fraud' %}{{ x }}{% endif %}", "cancelled.html:1"),
            ("_lines.txt", b"\n{{ order.id | shout }}", "_lines.txt:2"),
            ("paid.txt", b"{{ buyer.name }}", "must start with the subject"),
            ("payed.txt", b"Paid", "payed.txt is for none of"),
            ("paid.txt", b"Ol\xe1", "not UTF-8"),
        ];
        for (name, source, expected) in mistakes {
            let message = load(&[(name, source)]).err().unwrap().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
