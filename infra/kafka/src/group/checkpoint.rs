//! A group's progress: a position of the log for each partition, and the least of them as the
//! subscriber's checkpoint. A member only ever adds what it has done, so it needs no fence.

use ciranda_kernel::Position;
use ciranda_log::{AppendError, Put};
use ciranda_runtime::progress::Progress;
use ciranda_runtime::{Interrupted, Runtime, Subscription};
use serde::{Deserialize, Serialize};

/// Starts the key of each group's list of [`Standing`]s. The subscriber's name follows.
const GROUPS: &str = "kafka/group/";
/// Tries at a record that other members keep changing. The next save makes up for a lost one.
const ROUNDS_MAX: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Standing {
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
    /// Where each partition stands.
    pub async fn load(&self) -> Result<Vec<Position>, Interrupted> {
        for _ in 0..ROUNDS_MAX {
            let (mut standings, version) = self.read().await?;
            let position = self.runtime.enrol(self.subscription).await?;
            // The two differ after a spell on the direct feed, or a restore. And with another
            // number of partitions the keys lie elsewhere.
            if standings.len() != self.partitions || least(&standings) != position {
                standings = vec![Standing { position, trouble: None }; self.partitions];
                let start = Put::json(self.key(), &standings).expecting(version);
                match self.runtime.put(vec![start], None).await {
                    Err(AppendError::Rejected(_)) => continue,
                    started => started?,
                }
            }
            return Ok(standings.iter().map(|standing| standing.position).collect());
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
                let (mut standings, version) = self.read().await?;
                if standings.len() != self.partitions {
                    return Ok(None);
                }
                for &partition in owned {
                    let position = position.max(standings[partition].position);
                    standings[partition] = Standing { position, trouble: trouble.clone() };
                }
                let progress = Progress {
                    position: least(&standings),
                    trouble: standings.iter().find_map(|standing| standing.trouble.clone()),
                    paces_intake: *paces_intake,
                };
                let own =
                    [Put::json(self.key(), &standings).expecting(version), progress.put(name)];
                self.runtime.put([&own[..], &also].concat(), None).await?;
                Ok(Some(standings.iter().map(|standing| standing.position).collect()))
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

    /// With the record's version.
    async fn read(&self) -> Result<(Vec<Standing>, u64), AppendError> {
        match self.runtime.reader().record(&self.key()).await? {
            Some(record) => Ok((record.parse()?, record.version)),
            None => Ok((Vec::new(), 0)),
        }
    }
}

fn least(standings: &[Standing]) -> Position {
    standings.iter().map(|standing| standing.position).min().unwrap_or_default()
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
