//! Reads that many tasks make at about the same moment, such as one for each charge. They share a
//! transaction or a round trip, which begins after each was asked for, so none is stale.

use std::collections::BTreeMap;

use ciranda_batcher::Batcher;
use ciranda_kernel::Recorded;

use crate::{Reader, Record, StoreError, StreamRead};

type Streams = Result<Vec<Vec<Recorded>>, StoreError>;

#[derive(Clone)]
pub struct BatchedReader {
    streams: Batcher<Vec<StreamRead>, Streams>,
    records: Batcher<String, Result<Option<Record>, StoreError>>,
}

impl BatchedReader {
    pub fn start(reader: &Reader) -> Self {
        let (of_streams, of_records) = (reader.clone(), reader.clone());
        Self {
            streams: Batcher::start(move |batch| read_streams(of_streams.clone(), batch)),
            records: Batcher::start(move |keys| read_records(of_records.clone(), keys)),
        }
    }

    /// See [`Reader::read_streams`].
    pub async fn read_streams(&self, reads: Vec<StreamRead>) -> Streams {
        self.streams.ask(reads).await.ok_or_else(stopped)?
    }

    pub async fn record(&self, key: &str) -> Result<Option<Record>, StoreError> {
        self.records.ask(key.into()).await.ok_or_else(stopped)?
    }
}

async fn read_streams(reader: Reader, batch: Vec<Vec<StreamRead>>) -> Vec<Streams> {
    let counts = Vec::from_iter(batch.iter().map(Vec::len));
    match reader
        .read_streams(&Vec::from_iter(batch.into_iter().flatten()))
        .await
        .map(Vec::into_iter)
    {
        Ok(mut found) => {
            counts.iter().map(|count| Ok(found.by_ref().take(*count).collect())).collect()
        }
        Err(error) => vec![Err(error); counts.len()],
    }
}

async fn read_records(
    reader: Reader,
    keys: Vec<String>,
) -> Vec<Result<Option<Record>, StoreError>> {
    let mut found = BTreeMap::new();
    for key in &keys {
        if !found.contains_key(key) {
            found.insert(key, reader.record(key).await);
        }
    }
    keys.iter().map(|key| found[key].clone()).collect()
}

fn stopped() -> StoreError {
    StoreError::Unavailable("the reader has stopped".into())
}
