mod forms;
mod joins;
mod money;
mod orders;
mod platforms;
mod refused;
mod states;
mod stock;
mod workbooks;

use std::path::PathBuf;

use serde_json::Value;
use tempfile::TempDir;

use crate::{Entry, FileError, Import, Options, OrderSummary, Refusal};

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
    Import::orders(&save(&[content]).1, options)
}

#[derive(Debug, Default)]
struct Outcome {
    bodies: Vec<Value>,
    orders: Vec<OrderSummary>,
    notices: Vec<String>,
    skipped: usize,
    refusals: Vec<Refusal>,
}

impl Outcome {
    fn of(import: &Import) -> Self {
        let mut outcome = Self::default();
        for entry in import.entries() {
            match entry.unwrap() {
                Entry::Send(sent) => {
                    let bodies =
                        sent.posts.iter().map(|it| serde_json::from_slice(&it.body).unwrap());
                    outcome.bodies.extend(bodies.collect::<Vec<Value>>());
                    outcome.orders.extend(sent.order);
                    outcome.notices.extend(sent.notice);
                }
                Entry::Skip => outcome.skipped += 1,
                Entry::Refuse(refusal) => outcome.refusals.push(refusal),
            }
        }
        outcome
    }

    fn ids(&self) -> Vec<&str> {
        self.orders.iter().map(|order| order.id.as_str()).collect()
    }

    /// Each order's id, status and total. None may have been refused.
    #[track_caller]
    fn summary(&self) -> Vec<(&str, &str, i64)> {
        assert!(self.refusals.is_empty(), "{:#?}", self.refusals);
        self.orders.iter().map(|order| (order.id.as_str(), order.status, order.total)).collect()
    }

    /// The body that places the order, whether or not it has a past.
    fn order(&self, id: &str) -> &Value {
        let mut orders = self.bodies.iter().map(|body| body.get("order").unwrap_or(body));
        orders.find(|order| order["id"] == id).unwrap()
    }

    fn past(&self, id: &str) -> &Value {
        &self.bodies.iter().find(|body| body["order"]["id"] == id).unwrap()["past"]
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
