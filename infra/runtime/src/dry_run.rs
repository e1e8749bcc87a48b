//! Deciding without appending, to learn what a command would do.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ciranda_kernel::{Loaded, Recorded, StreamName, Streams, Timestamp};
use ciranda_log::{Reader, StoreError};
use foldhash::HashMap;

use crate::LoadError;
use crate::aggregates::refresh;

/// Each round reads the streams that the one before turned out to need.
const ROUNDS_MAX: usize = 64;

/// Runs decisions against the log. It holds no writer.
pub struct DryRun<'a> {
    reader: &'a Reader,
    streams: Vec<StreamName>,
    /// The events of `streams` as they stood at one moment, in log order.
    pub events: Vec<Recorded>,
}

impl<'a> DryRun<'a> {
    /// Reads these streams together. Any other is read when a decision first needs it.
    pub async fn over(reader: &'a Reader, streams: Vec<StreamName>) -> Result<Self, StoreError> {
        Ok(Self { events: reader.read_merged(&streams).await?, reader, streams })
    }

    /// As in the commit loop, a stream starts as absent and `decide` runs again once it is read.
    pub async fn run<T>(
        &self,
        now: Timestamp,
        decide: impl Fn(&mut Streams<'_>) -> T,
    ) -> Result<T, LoadError> {
        let mut known = HashMap::<StreamName, Loaded>::default();
        for _ in 0..ROUNDS_MAX {
            let (outcome, mut unread) = {
                let last_known = |stream: &StreamName| known.get(stream).cloned();
                let mut streams = Streams::new(now, &last_known);
                // A decider may rightly assume that streams agree, which unread ones do not.
                (catch_unwind(AssertUnwindSafe(|| decide(&mut streams))), streams.into_touched())
            };
            unread.retain(|stream, _| !known.contains_key(stream));
            if unread.is_empty() {
                return Ok(outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            let unread = unread.iter().map(|(stream, touched)| (stream, &touched.before));
            let (at_hand, others): (Vec<_>, Vec<_>) =
                unread.partition(|(stream, _)| self.streams.contains(stream));
            for (stream, absent) in at_hand {
                let events = self.events.iter().filter(|event| event.stream == *stream);
                known.insert(stream.clone(), absent.after(&Vec::from_iter(events.cloned()))?);
            }
            for ((stream, _), loaded) in others.iter().zip(refresh(self.reader, &others).await?) {
                known.insert((*stream).clone(), loaded?);
            }
        }
        Err(StoreError::Unavailable("the decision depends on too long a chain of streams".into())
            .into())
    }
}
