use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Weak};
use std::time::Duration;

use ciranda_kernel::Position;
use tokio::sync::futures::Notified;
use tokio::sync::{Notify, watch};
use uuid::Uuid;

use crate::{Action, LIVE, Manifest, Needs, Set, ViewError, ViewStore};

/// The manifest is polled often while another process is writing it, and seldom otherwise.
const POLL_MIN: Duration = Duration::from_millis(3);
const POLL_MAX: Duration = Duration::from_millis(100);
/// Waiters share this many signals by the hash of their key, so few are woken needlessly.
const SIGNALS: usize = 4_096;

/// One process's handle on the views: their sets, how fresh they are, and waiting for more.
#[derive(Clone)]
pub struct Views(Arc<Shared>);

/// Names something that a query can wait for. Signals are shared, so a waiter must check again.
#[derive(Clone, Copy)]
pub struct Signal(usize);

impl Signal {
    pub(crate) fn of(key: impl Hash) -> Self {
        Self(foldhash::fast::FixedState::default().hash_one(key) as usize % SIGNALS)
    }
}

struct Shared {
    store: Arc<dyn ViewStore>,
    log: Uuid,
    manifest: watch::Sender<Manifest>,
    signals: Vec<Notify>,
}

impl Views {
    /// Sets that were folded from any log but `log` count as absent.
    pub async fn open(store: Arc<dyn ViewStore>, log: Uuid) -> Result<Self, ViewError> {
        let signals = (0..SIGNALS).map(|_| Notify::new()).collect();
        let views =
            Self(Arc::new(Shared { store, log, manifest: watch::Sender::default(), signals }));
        views.refresh().await?;
        tokio::spawn(notice_other_writers(Arc::downgrade(&views.0)));
        Ok(views)
    }

    pub fn set(&self, name: &str) -> Set {
        Set::new(self.0.store.clone(), name)
    }

    /// Reads the manifest from the store.
    pub async fn refresh(&self) -> Result<Manifest, ViewError> {
        let manifest = Manifest::read(&*self.0.store).await?;
        if self.remember(&manifest) {
            self.0.signals.iter().for_each(Notify::notify_waiters);
        }
        Ok(manifest)
    }

    /// Fails if the store is out of reach, is damaged, or has been taken by another shop.
    pub async fn check(&self) -> Result<(), ViewError> {
        self.0.store.check().await?;
        if self.refresh().await?.is_foreign_to(self.0.log) {
            Err(ViewError::Foreign)
        } else {
            Ok(())
        }
    }

    /// Drops every set, and claims the store for this log.
    pub async fn clear(&self) -> Result<(), ViewError> {
        let mut manifest = self.refresh().await?;
        while let Some((set, _)) = manifest.sets.pop_first() {
            self.write(&mut manifest, Action::Drop(set), &[]).await?;
        }
        manifest.log = self.0.log;
        self.write(&mut manifest, Action::None, &[]).await
    }

    /// How far the live views have come, by the last manifest that this process saw.
    pub fn position(&self) -> Position {
        let manifest = self.0.manifest.borrow();
        let live = manifest.sets.get(LIVE).filter(|_| manifest.log == self.0.log);
        live.map_or(Position::START, |live| live.position)
    }

    /// Whether the set is whole and meets these needs, by the last manifest that this process saw.
    pub fn meets(&self, set: &str, needs: Needs) -> bool {
        self.holds(&self.0.manifest.borrow(), set, needs)
    }

    /// Returns once [`Self::meets`] holds. The caller bounds the wait.
    pub async fn wait_for(&self, set: &str, needs: Needs<'_>) {
        // The sender lives in `self`, so the wait cannot fail.
        let _ = self.0.manifest.subscribe().wait_for(|m| self.holds(m, set, needs)).await;
    }

    /// Completes when what the signal names may have happened since this call.
    pub fn moved(&self, signal: Signal) -> Notified<'_> {
        self.0.signals[signal.0].notified()
    }

    /// For the projector. Carries out the action and stores the manifest, whose revision it then
    /// raises, unless another writer came first. Wakes those who wait on `signals`.
    pub async fn write(
        &self,
        manifest: &mut Manifest,
        action: Action,
        signals: &[Signal],
    ) -> Result<(), ViewError> {
        let text =
            serde_json::to_string(manifest).map_err(|e| ViewError::Damaged(e.to_string()))?;
        let swaps = matches!(action, Action::Rename { .. });
        self.0.store.write(manifest.revision, text, action).await?;
        manifest.revision += 1;
        self.remember(manifest);
        signals.iter().for_each(|signal| self.0.signals[signal.0].notify_waiters());
        if swaps {
            self.0.signals.iter().for_each(Notify::notify_waiters);
        }
        Ok(())
    }

    pub async fn close(&self) -> Result<(), ViewError> {
        self.0.store.close().await
    }

    fn holds(&self, manifest: &Manifest, set: &str, needs: Needs) -> bool {
        let set = manifest.sets.get(set).filter(|_| manifest.log == self.0.log);
        set.is_some_and(|set| set.meets(needs))
    }

    fn remember(&self, manifest: &Manifest) -> bool {
        self.0.manifest.send_if_modified(|known| {
            let newer = manifest.revision > known.revision;
            if newer {
                known.clone_from(manifest);
            }
            newer
        })
    }
}

async fn notice_other_writers(shared: Weak<Shared>) {
    let mut pause = POLL_MAX;
    loop {
        tokio::time::sleep(pause).await;
        let Some(views) = shared.upgrade().map(Views) else { return };
        let known = views.0.manifest.borrow().revision;
        // An outage is reported by whoever needs the views; the poll just tries again.
        let changed = views.refresh().await.is_ok_and(|manifest| manifest.revision > known);
        pause = if changed { POLL_MIN } else { POLL_MAX.min(pause * 5 / 4) };
    }
}
