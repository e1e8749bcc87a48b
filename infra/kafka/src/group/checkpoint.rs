//! A consumer group's progress: a log position for each partition, the lowest of which is the
//! subscriber's checkpoint. Members only move positions forward, so saving needs no fencing.

use ciranda_kernel::Position;
use ciranda_log::{AppendError, Put};
use ciranda_runtime::progress::Progress;
use ciranda_runtime::{Interrupted, Runtime, Subscription};
use serde::{Deserialize, Serialize};

/// The key prefix of each group's list of [`PartitionProgress`]. The subscriber's name follows.
const GROUPS: &str = "kafka/group/";
/// Attempts to write a record that other members also change. A later save makes up for a failure.
const ROUNDS_MAX: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
struct PartitionProgress {
    /// Every event of this partition's keys up to here has been handled, or parked.
    position: Position,
    trouble: Option<String>,
}

pub struct Checkpoint<'a> {
    pub runtime: &'a Runtime,
    pub subscription: &'a Subscription,
    pub partitions: usize,
}

impl Checkpoint<'_> {
    /// Each partition's position.
    pub async fn load(&self) -> Result<Vec<Position>, Interrupted> {
        for _ in 0..ROUNDS_MAX {
            let (mut entries, version) = self.read().await?;
            let position = self.runtime.enrol(self.subscription).await?;
            // Start again from the checkpoint if it differs, as after the direct feed or a restore,
            // or if the number of partitions has changed, which moves keys between them.
            if entries.len() != self.partitions || lowest_position(&entries) != position {
                entries = vec![PartitionProgress { position, trouble: None }; self.partitions];
                let start = Put::json(self.key(), &entries).expecting(version);
                match self.runtime.put(vec![start], None).await {
                    Err(AppendError::Rejected(_)) => continue,
                    started => started?,
                }
            }
            return Ok(entries.iter().map(|entry| entry.position).collect());
        }
        Err(Interrupted("other members keep changing the group's progress".into()))
    }

    /// Advances the `owned` partitions, in one commit with `also`. Returns where each partition
    /// stands, or `None` if nothing could be saved for now.
    pub async fn save(
        &self,
        owned: &[usize],
        position: Position,
        trouble: Option<String>,
        also: Vec<Put>,
    ) -> Result<Option<Vec<Position>>, Interrupted> {
        let Subscription { name, paces_intake, .. } = self.subscription;
        for _ in 0..ROUNDS_MAX {
            let attempt = async {
                let (mut entries, version) = self.read().await?;
                if entries.len() != self.partitions {
                    return Ok(None);
                }
                for &partition in owned {
                    let position = position.max(entries[partition].position);
                    entries[partition] = PartitionProgress { position, trouble: trouble.clone() };
                }
                let progress = Progress {
                    position: lowest_position(&entries),
                    trouble: entries.iter().find_map(|entry| entry.trouble.clone()),
                    paces_intake: *paces_intake,
                };
                let own = [Put::json(self.key(), &entries).expecting(version), progress.put(name)];
                self.runtime.put([&own[..], &also].concat(), None).await?;
                Ok(Some(entries.iter().map(|entry| entry.position).collect()))
            };
            match attempt.await {
                Ok(None) => return Err(Interrupted("the topic's partitions have changed".into())),
                Ok(saved) => return Ok(saved),
                Err(AppendError::Rejected(_)) => {}
                Err(AppendError::Store(error)) => {
                    tracing::warn!(subscriber = name, %error, "progress was not saved");
                    break;
                }
            }
        }
        Ok(None)
    }

    fn key(&self) -> String {
        format!("{GROUPS}{}", self.subscription.name)
    }

    /// Returns the entries, and the version of the record that holds them.
    async fn read(&self) -> Result<(Vec<PartitionProgress>, u64), AppendError> {
        match self.runtime.reader().record(&self.key()).await? {
            Some(record) => Ok((record.parse()?, record.version)),
            None => Ok((Vec::new(), 0)),
        }
    }
}

fn lowest_position(entries: &[PartitionProgress]) -> Position {
    entries.iter().map(|entry| entry.position).min().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use ciranda_runtime::progress;

    use super::*;
    use crate::tests::{runtime, subscription};

    #[tokio::test]
    async fn the_checkpoint_is_the_slowest_partition_and_outranks_the_group_when_they_differ() {
        let (runtime, subscription) = (runtime().await, subscription());
        let group =
            |partitions| Checkpoint { runtime: &runtime, subscription: &subscription, partitions };
        let progress = async || progress::of(runtime.reader(), "test").await.unwrap().unwrap();
        let save = async |owned: &[usize], position, trouble: Option<&str>| {
            group(3).save(owned, Position(position), trouble.map(Into::into), Vec::new()).await
        };
        assert_eq!(group(3).load().await.unwrap(), [Position::START; 3]);

        save(&[0, 1], 9, Some("the mail server is down")).await.unwrap();
        assert_eq!(progress().await.position, Position::START);
        save(&[2], 5, None).await.unwrap();
        save(&[2], 4, None).await.unwrap();
        assert_eq!(progress().await.position, Position(5));
        assert_eq!(progress().await.trouble.unwrap(), "the mail server is down");
        assert_eq!(group(3).load().await.unwrap(), [9, 9, 5].map(Position));

        let direct = Progress { position: Position(20), ..Progress::default() };
        runtime.put(vec![direct.put("test")], None).await.unwrap();
        assert_eq!(group(3).load().await.unwrap(), [Position(20); 3]);

        save(&[0], 30, None).await.unwrap();
        assert_eq!(group(4).load().await.unwrap(), [Position(20); 4]);
        assert!(save(&[1], 30, None).await.is_err());
    }
}
