mod forms;
mod orders;
mod refused;
mod stock;

use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Entry, FileError, Import, Options, Refusal};

/// Files called `1.csv`, `2.csv` and so on.
fn save(contents: &[impl AsRef<[u8]>]) -> (TempDir, Vec<PathBuf>) {
    let folder = tempfile::tempdir().unwrap();
    let paths = (1..).zip(contents).map(|(number, content)| {
        let path = folder.path().join(format!("{number}.csv"));
        std::fs::write(&path, content).unwrap();
        path
    });
    let paths = paths.collect();
    (folder, paths)
}

fn open(content: impl AsRef<[u8]>, options: &Options) -> Result<Import, FileError> {
    Import::orders(&save(&[content]).1, "GBP", options)
}

#[derive(Debug, Default)]
struct Outcome {
    bodies: Vec<Value>,
    skipped: usize,
    refusals: Vec<Refusal>,
}

impl Outcome {
    fn of(import: &Import) -> Self {
        let mut outcome = Self::default();
        for entry in import.entries() {
            match entry {
                Entry::Send(sent) => {
                    outcome.bodies.push(serde_json::from_slice(&sent.body).unwrap())
                }
                Entry::Skip => outcome.skipped += 1,
                Entry::Refuse(refusal) => outcome.refusals.push(refusal),
            }
        }
        outcome
    }

    fn ids(&self) -> Vec<&str> {
        self.bodies.iter().map(|body| body["id"].as_str().unwrap()).collect()
    }

    #[track_caller]
    fn assert_refuses(&self, row: u32, id: &str, words: &str) {
        let [refusal] = &self.refusals[..] else { panic!("expected one refusal in {self:?}") };
        assert_eq!((refusal.row, refusal.id.as_str()), (row, id), "{refusal}");
        assert!(refusal.problem.contains(words), "{refusal}");
    }
}

#[track_caller]
fn read(content: impl AsRef<[u8]>) -> Outcome {
    read_with(content, &Options::default())
}

#[track_caller]
fn read_with(content: impl AsRef<[u8]>, options: &Options) -> Outcome {
    Outcome::of(&open(content, options).unwrap())
}

#[track_caller]
fn assert_unreadable(content: impl AsRef<[u8]>, words: &str) {
    let error = open(content, &Options::default()).err().expect("the file was read").to_string();
    assert!(error.contains("1.csv") && error.contains(words), "{error}");
}

fn mapping(pairs: &[&str]) -> Options {
    Options { map: pairs.iter().map(|pair| pair.parse().unwrap()).collect(), ..Options::default() }
}
