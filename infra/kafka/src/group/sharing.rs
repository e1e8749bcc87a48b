//! Every group reads the same records, so the members in one process share the reading. The first to
//! read a partition is its *fetcher*. A member that has read exactly as far *follows* it from then
//! on, and asks the brokers for nothing. So a member that is behind holds up no other. No I/O.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use ciranda_kernel::Position;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream, SelectAll};
use parking_lot::Mutex;
use tokio::sync::broadcast::{self, Receiver, Sender, WeakSender};

/// A follower that falls this many batches behind goes back to reading for itself.
const BATCHES_MAX: usize = 64;

/// Consecutive records of one partition: each one's offset, and its event's position if it has one.
pub type Batch = Arc<[(i64, Option<Position>)]>;

/// For each partition, the offset that its fetcher will read next, and the way to its followers.
#[derive(Default)]
pub struct Fetchers(Mutex<HashMap<usize, (i64, WeakSender<Batch>)>>);

/// One member's part, for one assignment. Dropping it ends its followers' following.
pub struct Sharing<'a> {
    fetchers: &'a Fetchers,
    fetched: HashMap<usize, Sender<Batch>>,
    followed: HashSet<usize>,
    news: SelectAll<BoxStream<'static, (usize, News)>>,
}

#[derive(Debug, PartialEq)]
pub enum News {
    Records(Batch),
    /// The member must read the partition itself again, from this offset.
    Ended(i64),
}

impl<'a> Sharing<'a> {
    pub fn new(fetchers: &'a Fetchers) -> Self {
        let (fetched, followed, news) = Default::default();
        Self { fetchers, fetched, followed, news }
    }

    /// Takes records that the member has read itself. Says whether it now follows their partition.
    pub fn offer(&mut self, partition: usize, batch: Batch) -> bool {
        // Each group must meet a poison record itself, since the store may name it as the reporter.
        if batch.iter().any(|(_, position)| position.is_none()) {
            self.fetched.remove(&partition);
            return false;
        }
        let next = batch.last().map(|(offset, _)| offset + 1);
        let Some(next) = next.filter(|_| !self.followed.contains(&partition)) else { return false };
        let mut fetchers = self.fetchers.0.lock();
        let other = fetchers.get(&partition).filter(|_| !self.fetched.contains_key(&partition));
        match other.and_then(|(next, followers)| Some((*next, followers.upgrade()?))) {
            Some((its_next, followers)) if its_next == next => {
                self.news.push(follow(partition, next, followers.subscribe()));
                self.followed.insert(partition)
            }
            Some(_) => false,
            None => {
                let followers = self
                    .fetched
                    .entry(partition)
                    .or_insert_with(|| broadcast::channel(BATCHES_MAX).0);
                fetchers.insert(partition, (next, followers.downgrade()));
                // This fails only if there are no followers.
                let _ = followers.send(batch);
                false
            }
        }
    }

    /// News of a partition that the member follows, or `None` if it follows none.
    pub async fn next(&mut self) -> Option<(usize, News)> {
        let (partition, news) = self.news.next().await?;
        if let News::Ended(_) = news {
            self.followed.remove(&partition);
        }
        Some((partition, news))
    }
}

fn follow(
    partition: usize,
    next: i64,
    batches: Receiver<Batch>,
) -> BoxStream<'static, (usize, News)> {
    let step = move |state: Option<(i64, Receiver<Batch>)>| async move {
        let (next, mut batches) = state?;
        Some(match batches.recv().await {
            Ok(batch) => {
                let next = batch.last().map_or(next, |(offset, _)| offset + 1);
                ((partition, News::Records(batch)), Some((next, batches)))
            }
            Err(_) => ((partition, News::Ended(next)), None),
        })
    };
    stream::unfold(Some((next, batches)), step).boxed()
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use futures_util::FutureExt;

    use super::*;

    fn batch(offsets: Range<i64>) -> Batch {
        offsets.map(|offset| (offset, Some(Position::START))).collect()
    }

    fn news(member: &mut Sharing) -> Vec<(usize, News)> {
        Vec::from_iter(std::iter::from_fn(|| member.next().now_or_never()?))
    }

    #[test]
    fn a_member_follows_only_from_exactly_where_the_fetcher_stands() {
        let fetchers = Fetchers::default();
        let [mut first, mut behind, mut ahead] = [(); 3].map(|()| Sharing::new(&fetchers));
        assert!(!first.offer(0, batch(0..5)));
        assert!(!behind.offer(0, batch(0..4)));
        assert!(!ahead.offer(0, batch(0..6)));
        assert!(behind.offer(0, batch(4..5)));
        assert!(!behind.offer(0, batch(4..5)), "it follows already");
        assert!(!behind.offer(1, batch(0..5)), "each partition has a fetcher of its own");

        first.offer(0, batch(5..7));
        assert_eq!(news(&mut behind), [(0, News::Records(batch(5..7)))]);
        assert_eq!(news(&mut ahead), []);
    }

    #[test]
    fn a_follower_takes_over_where_its_fetcher_left_off() {
        let fetchers = Fetchers::default();
        let [mut first, mut second, mut third] = [(); 3].map(|()| Sharing::new(&fetchers));
        first.offer(0, batch(0..1));
        assert!(second.offer(0, batch(0..1)));
        first.offer(0, batch(1..3));
        drop(first);
        assert_eq!(news(&mut second), [(0, News::Records(batch(1..3))), (0, News::Ended(3))]);
        assert!(!second.offer(0, batch(3..4)));
        assert!(third.offer(0, batch(0..4)));
    }

    #[test]
    fn a_follower_reads_a_poison_record_itself() {
        let fetchers = Fetchers::default();
        let [mut first, mut second] = [(); 2].map(|()| Sharing::new(&fetchers));
        first.offer(0, batch(0..1));
        assert!(second.offer(0, batch(0..1)));
        first.offer(0, [(1, Some(Position::START)), (2, None)].into());
        first.offer(0, batch(3..4));
        assert_eq!(news(&mut second), [(0, News::Ended(1))]);
        assert!(second.offer(0, batch(1..4)));
    }

    #[test]
    fn a_follower_that_falls_behind_skips_nothing() {
        let fetchers = Fetchers::default();
        let [mut first, mut second] = [(); 2].map(|()| Sharing::new(&fetchers));
        first.offer(0, batch(0..1));
        assert!(second.offer(0, batch(0..1)));
        (1..2 + BATCHES_MAX as i64)
            .for_each(|offset| _ = first.offer(0, batch(offset..offset + 1)));
        assert_eq!(news(&mut second), [(0, News::Ended(1))]);
    }
}
