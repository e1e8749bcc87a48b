//! Finding a moment in the log, by bisection. Time rises with position, except where a wrong clock
//! has made it fall, and the store lists those places.

use ciranda_kernel::{Position, Recorded, StreamName, Timestamp};

use crate::{CLOCK_SKEW_MAX, Reader, StoreError, TIME_FALLS};

/// Past this many falls, as when two machines' clocks disagree for long, a search is approximate.
const FALLS_MAX: usize = 256;

impl Reader {
    /// The end of the commit that holds `position`, or the head if the log ends before it.
    pub async fn commit_end(&self, position: Position) -> Result<Position, StoreError> {
        let head = self.head().await?;
        if position == Position::START || position >= head {
            return Ok(position.min(head));
        }
        match self.event_after(Position(position.0 - 1)).await? {
            Some(held) if held.position == position && !held.ends_commit => {
                Ok(self.read_commits(position, 1).await?.through)
            }
            _ => Ok(position),
        }
    }

    /// The position of the event with the latest date up to `time`. `now` is this machine's clock:
    /// a `time` near it gives the head, even if the head is dated in the future.
    pub async fn position_at(
        &self,
        time: Timestamp,
        now: Timestamp,
    ) -> Result<Position, StoreError> {
        let ends = self.ends_of_rising_time().await?;
        let Some(head) = ends.last() else { return Ok(Position::START) };
        let is_ahead = head.recorded_at - now > CLOCK_SKEW_MAX;
        if time >= if is_ahead { now - CLOCK_SKEW_MAX } else { head.recorded_at } {
            return Ok(head.position);
        }
        let (mut latest, mut start) = (None, Position::START);
        for end in &ends {
            latest = latest.max(self.last_dated_by(time, start, end.position).await?);
            start = end.position;
        }
        Ok(latest.map_or(Position::START, |(_, position)| position))
    }

    /// The latest date in the log, if it is in the future by this machine's clock.
    pub async fn ahead_until(&self, now: Timestamp) -> Result<Option<Timestamp>, StoreError> {
        let latest = self.ends_of_rising_time().await?.iter().map(|end| end.recorded_at).max();
        Ok(latest.filter(|latest| *latest - now > CLOCK_SKEW_MAX))
    }

    /// The date of the event after which recorded time last went backwards, before `position`.
    pub async fn last_fall_before(
        &self,
        position: Position,
    ) -> Result<Option<Timestamp>, StoreError> {
        let last = self.falls().await?.into_iter().rfind(|fall| *fall < position.0);
        let Some(last) = last else { return Ok(None) };
        Ok(self.event_after(Position(last.saturating_sub(1))).await?.map(|end| end.recorded_at))
    }

    async fn falls(&self) -> Result<Vec<u64>, StoreError> {
        let falls = self.records(TIME_FALLS, None, FALLS_MAX).await?;
        Ok(falls.iter().filter_map(|fall| fall.key[TIME_FALLS.len()..].parse().ok()).collect())
    }

    /// The last event before each fall of recorded time, and then the newest.
    async fn ends_of_rising_time(&self) -> Result<Vec<Recorded>, StoreError> {
        let (mut positions, mut ends) = (self.falls().await?, Vec::new());
        positions.push(self.head().await?.0);
        for position in positions {
            ends.extend(self.event_after(Position(position.saturating_sub(1))).await?);
        }
        Ok(ends)
    }

    /// The last event in `after < position <= through` that is dated `time` or earlier.
    async fn last_dated_by(
        &self,
        time: Timestamp,
        mut after: Position,
        mut through: Position,
    ) -> Result<Option<(Timestamp, Position)>, StoreError> {
        let mut found = None;
        while after < through {
            let middle = Position(after.0.midpoint(through.0));
            match self.event_after(middle).await? {
                Some(next) if next.recorded_at <= time => {
                    (found, after) = (Some((next.recorded_at, next.position)), next.position);
                }
                _ => through = middle,
            }
        }
        Ok(found)
    }

    pub async fn event_after(&self, position: Position) -> Result<Option<Recorded>, StoreError> {
        Ok(self.monitor().read_all(position, 1).await?.pop())
    }

    /// Up to `limit` of a stream's events, from the version `last` backwards.
    pub async fn read_back(
        &self,
        stream: &StreamName,
        last: u64,
        limit: u64,
    ) -> Result<Vec<Recorded>, StoreError> {
        let after = last.saturating_sub(limit);
        let mut events = self.read_stream(stream, after, (last - after) as usize).await?;
        events.reverse();
        Ok(events)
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
