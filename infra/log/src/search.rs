//! Finding a moment in the log. Time never falls as position rises, so each is a bisection.

use ciranda_kernel::{Position, Recorded, StreamName, Timestamp};

use crate::{Reader, StoreError};

impl Reader {
    /// The end of the commit that holds `position`, or the head if the log ends before it.
    pub async fn commit_end(&self, position: Position) -> Result<Position, StoreError> {
        let head = self.head().await?;
        if position == Position::START || position >= head {
            return Ok(position.min(head));
        }
        match self.store().read_all(Position(position.0 - 1), 1).await?.pop() {
            Some(held) if held.position == position && !held.ends_commit => {
                Ok(self.read_commits(position, 1).await?.through)
            }
            _ => Ok(position),
        }
    }

    /// The position of the last event recorded at or before `time`.
    pub async fn position_at(&self, time: Timestamp) -> Result<Position, StoreError> {
        let (mut found, mut bound) = (Position::START, self.head().await?);
        while found < bound {
            let middle = Position(found.0.midpoint(bound.0));
            match self.store().read_all(middle, 1).await?.pop() {
                Some(next) if next.recorded_at <= time => found = next.position,
                _ => bound = middle,
            }
        }
        Ok(found)
    }

    /// A stream's last event at or before `position`, in logarithmically many reads.
    pub async fn last_event_at(
        &self,
        stream: &StreamName,
        position: Position,
    ) -> Result<Option<Recorded>, StoreError> {
        let mut found: Option<Recorded> = None;
        // The lowest version known to be absent or too late.
        let mut beyond: Option<u64> = None;
        loop {
            let version = found.as_ref().map_or(0, |event| event.version);
            let probe = beyond.map_or(version * 2 + 1, |beyond| version.midpoint(beyond));
            if probe == version {
                return Ok(found);
            }
            match self.read_stream(stream, probe - 1, 1).await?.pop() {
                Some(event) if event.position <= position => found = Some(event),
                _ => beyond = Some(probe),
            }
        }
    }
}
