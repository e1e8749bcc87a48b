//! A log that has lost events: watching for that, finding it at the start, and accepting it.

use std::time::Duration;

use ciranda_kernel::{Aggregate, Position, Service, StreamName, Streams};
use ciranda_log::{LOSS, Loss, Put, Reader, StoreError};
use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

use crate::progress::{self, Progress};
use crate::{CommandError, Context, LoadError, Runtime};

/// The key of the record in which a restore leaves the position that it reached. Such a log takes
/// another's place on purpose.
pub const RESTORED: &str = "restored";

const CHECK_EVERY: Duration = Duration::from_secs(1);
/// The id of the one stream of acceptances.
const STREAM: &str = "log";
const ACCEPTANCES_MAX: usize = 10_000;

#[derive(Serialize, Deserialize, IntoStaticStr, VariantNames)]
enum AcceptanceEvent {
    LossAccepted { losses: Vec<Loss> },
}

#[derive(Clone, Default)]
struct Acceptances;

impl Aggregate for Acceptances {
    const CATEGORY: &str = "_loss";
    type Event = AcceptanceEvent;

    fn evolve(&mut self, _: &AcceptanceEvent) {}
}

/// Where the log went on after a loss, and what the witnesses had said.
pub struct Accepted {
    pub position: Position,
    pub losses: Vec<Loss>,
}

/// Every loss that has been accepted, oldest first. A restore counts as one, with no witness, since
/// whatever happened after its export is gone.
pub async fn accepted(reader: &Reader) -> Result<Vec<Accepted>, LoadError> {
    let stream = StreamName::new(Acceptances::CATEGORY, STREAM);
    let mut all = Vec::new();
    for event in reader.read_stream(&stream, 0, ACCEPTANCES_MAX).await? {
        if let Some(AcceptanceEvent::LossAccepted { losses }) = event.read::<Acceptances>()? {
            all.push(Accepted { position: event.position, losses: losses.clone() });
        }
    }
    if let Some(position) = reader.value(RESTORED).await? {
        all.push(Accepted { position, losses: Vec::new() });
        all.sort_by_key(|accepted| accepted.position);
    }
    Ok(all)
}

/// What the log's own store shows to be lost: by the note of a process that found a loss, and by
/// a checkpoint that lies past the head.
pub async fn find(reader: &Reader) -> Result<Vec<Loss>, StoreError> {
    let noted = reader.value(LOSS).await?;
    // Read before the head, which can then only have grown.
    let furthest = progress::all(reader).await?.into_iter().max_by_key(|(_, saved)| saved.position);
    let ends_at = reader.head().await?;
    let passed = furthest.filter(|(_, saved)| saved.position > ends_at).map(|(name, saved)| Loss {
        witness: format!("the checkpoint of {name}"),
        reached: saved.position,
        event: None,
        ends_at,
    });
    Ok(noted.into_iter().chain(passed).collect())
}

impl Runtime {
    /// Checks the log every second, so that a loss or damage is noticed even in an idle shop.
    pub fn watch_log(&self) {
        let runtime = self.clone();
        self.spawn(async move {
            let watch = async {
                loop {
                    // The reader logs a fault, and whoever needs the log reports an outage.
                    let _ = runtime.reader().check().await;
                    tokio::time::sleep(CHECK_EVERY).await;
                }
            };
            runtime.until_stopped(watch).await;
        });
    }

    /// Records that the shop goes on without what was lost. No process may be serving.
    ///
    /// A checkpoint past the head may have passed events that took the lost ones' places. So it goes
    /// back to the start, which repeats nothing, or for one of `messengers`, which would, to the head.
    pub async fn accept_loss(
        &self,
        losses: Vec<Loss>,
        messengers: &[&str],
    ) -> Result<(), CommandError<std::convert::Infallible>> {
        let unavailable = |error: StoreError| CommandError::Unavailable(error.to_string());
        let head = self.reader().head().await.map_err(unavailable)?;
        let mut puts = vec![Put::delete(LOSS)];
        for (name, saved) in progress::all(self.reader()).await.map_err(unavailable)? {
            if saved.position > head {
                let position = if messengers.contains(&&*name) { head } else { Position::START };
                puts.push(Progress { position, ..saved }.put(&name));
            }
        }
        let mut context = Context::default();
        context.origin.actor = Accept::NAME.into();
        self.command_handler(Accept).submit(STREAM, (losses, puts), context).await.map(drop)
    }
}

struct Accept;

impl Service for Accept {
    const NAME: &str = "accept-loss";
    type Command = (Vec<Loss>, Vec<Put>);
    type Answer = ();
    type Refusal = std::convert::Infallible;

    fn decide(
        &self,
        id: &str,
        (losses, puts): &Self::Command,
        streams: &mut Streams<'_>,
    ) -> Result<(), Self::Refusal> {
        streams.append::<Acceptances>(id, AcceptanceEvent::LossAccepted { losses: losses.clone() });
        puts.iter().for_each(|put| streams.set_record(put.key.clone(), put.value.clone()));
        Ok(())
    }
}
