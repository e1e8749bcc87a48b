//! Creates, advances and drops sets. A batch is written with its checkpoint, or not at all.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use ciranda_domain::calendar::TimeZone;
use ciranda_kernel::Position;
use ciranda_log::Reader;
use ciranda_views::emails::{self, DigestKey};
use ciranda_views::{
    Action, LIVE, Manifest, Projection, Set, SetState, Shape, Signal, ViewError, Views, WriteBatch,
};
use uuid::Uuid;

use crate::batch::{Batch, BatchProjector};
use crate::{Definition, Halt, witness};

/// A batch this large holds most orders' whole history, so a replay writes most orders only once.
const BATCH_EVENTS: usize = 163_840;

pub(crate) struct Builder {
    pub reader: Reader,
    views: Views,
    projections: Vec<Arc<dyn Projection>>,
    shape: Shape,
    time_zone: TimeZone,
    manifest: Manifest,
    live_is_stuck: bool,
    digest_key: Option<DigestKey>,
    /// For each set, the documents cached from its last write, and whatever has been folded since.
    batches: BTreeMap<String, Batch>,
}

impl Builder {
    /// Writes the manifest at once, so that an earlier leader's next write is refused.
    pub async fn take_over(
        reader: Reader,
        views: Views,
        Definition { projections, time_zone }: Definition,
    ) -> Result<Self, Halt> {
        let manifest = views.refresh().await?;
        if manifest.is_foreign_to(reader.log_id()) {
            return Err(ViewError::Foreign.into());
        }
        // The views show which events the log has lost, so they must not be changed.
        if let Some(loss) = witness(&reader, &manifest).await? {
            return Err(reader.report(loss).await.into());
        }
        let (manifest, head) =
            (Manifest { log: reader.log_id(), ..manifest }, reader.head().await?);
        let shape = projections.iter().map(|p| (p.name().into(), p.version())).collect();
        let mut builder = Self {
            reader,
            views,
            projections,
            shape,
            time_zone,
            manifest,
            live_is_stuck: false,
            digest_key: None,
            batches: BTreeMap::new(),
        };
        builder.write(|_| {}, Action::None, &[]).await?;
        if builder.state(LIVE).is_none() {
            builder.create(LIVE, head, None).await?;
        }
        Ok(builder)
    }

    pub fn state(&self, set: &str) -> Option<&SetState> {
        self.manifest.sets.get(set)
    }

    pub fn live(&self) -> &SetState {
        &self.manifest.sets[LIVE]
    }

    pub fn set_names(&self) -> Vec<String> {
        self.manifest.sets.keys().cloned().collect()
    }

    pub fn set(&self, name: &str) -> Set {
        self.views.set(name)
    }

    /// Whether the set was folded by exactly this release's projections, in this time zone.
    pub fn is_current(&self, state: &SetState) -> bool {
        state.shape == self.shape && state.time_zone == self.time_zone
    }

    /// Whether this release still has every projection that the live set was folded by. If not,
    /// the live set stays as it is, and goes on answering until its replacement is ready.
    fn can_advance_live(&self) -> bool {
        self.live()
            .shape
            .iter()
            .all(|(name, version)| self.shape.get(name).is_none_or(|v| v == version))
    }

    pub async fn advance_live(&mut self) -> Result<bool, Halt> {
        if !self.can_advance_live() {
            return Ok(false);
        }
        let advanced = self.advance(LIVE, self.reader.known_head(), true).await;
        self.live_is_stuck = matches!(advanced, Err(Halt::Stuck(_)));
        advanced
    }

    pub fn live_is_moving(&self) -> bool {
        self.can_advance_live() && !self.live_is_stuck
    }

    /// Writes one more batch to a set, but nothing past `bound`. Says whether there was any.
    /// `as_live` says that it is the live set, or will replace it.
    pub async fn advance(
        &mut self,
        set: &str,
        bound: Position,
        as_live: bool,
    ) -> Result<bool, Halt> {
        if self.digest_key.is_none() && bound > Position::START {
            let first = self.reader.event_after(Position::START).await?;
            self.digest_key = first.map(|first| DigestKey::new(first.id));
        }
        let mut limit = BATCH_EVENTS;
        loop {
            match self.advance_by(set, bound, as_live, limit).await {
                // A smaller batch may fit in memory, or may end before the event that fails.
                Err(Halt::Stuck(_)) if limit > 1 => limit = limit.div_ceil(16),
                advanced => return advanced,
            }
        }
    }

    pub async fn create(
        &mut self,
        set: &str,
        target: Position,
        rebuild: Option<Uuid>,
    ) -> Result<(), Halt> {
        let state = SetState {
            position: Position::START,
            landmark: None,
            target,
            shape: self.shape.clone(),
            time_zone: self.time_zone.clone(),
            rebuild,
        };
        self.write(|sets| drop(sets.insert(set.into(), state)), Action::Create(set.into()), &[])
            .await
    }

    pub async fn drop(&mut self, set: &str) -> Result<(), Halt> {
        self.write(|sets| drop(sets.remove(set)), Action::Drop(set.into()), &[]).await
    }

    /// Puts one set in the place of another, in one write.
    pub async fn rename(&mut self, from: &str, to: &str) -> Result<(), Halt> {
        let swap = |sets: &mut BTreeMap<_, _>| {
            let state = sets.remove(from);
            sets.extend(state.map(|state| (to.into(), state)));
        };
        self.write(swap, Action::Rename { from: from.into(), to: to.into() }, &[]).await
    }

    async fn advance_by(
        &mut self,
        name: &str,
        bound: Position,
        as_live: bool,
        limit: usize,
    ) -> Result<bool, Halt> {
        let Some(state) = self.state(name).filter(|state| state.position < bound) else {
            return Ok(false);
        };
        let in_set = self.projections.iter().filter(|p| state.shape.contains_key(p.name()));
        let (reader, set, projections) =
            (self.reader.clone(), self.set(name), in_set.cloned().collect());
        let digest_key =
            self.digest_key.filter(|_| as_live && state.shape.contains_key(emails::KIND));
        let projector = BatchProjector { reader, set, projections, bound, digest_key };
        let (written, landmark) = (state.position, state.landmark);
        let time_zone = state.time_zone.clone();

        // Removed until the write has succeeded, so that no unwritten document stays in the cache.
        let kept = self.batches.remove(name).filter(|batch| batch.through <= bound);
        let mut batch =
            kept.unwrap_or_else(|| Batch { through: written, landmark, ..Batch::default() });
        batch.folded.time_zone = time_zone;
        if batch.through == written {
            batch = projector.extend(batch, limit).await?;
        }
        let (through, landmark) = (batch.through, batch.landmark);
        let WriteBatch { changes, signals } = mem::take(&mut batch.to_write);
        let checkpoint = |sets: &mut BTreeMap<String, SetState>| {
            sets.entry(name.into())
                .and_modify(|state| (state.position, state.landmark) = (through, landmark));
        };
        let signals = if name == LIVE { &signals[..] } else { &[] };
        let write = self.write(checkpoint, Action::Apply(name.into(), changes), signals);
        let fold_ahead = async {
            if through < bound { projector.extend(batch, limit).await.ok() } else { Some(batch) }
        };
        let (outcome, ahead) = tokio::join!(biased; write, fold_ahead);
        outcome?;
        self.batches.extend(
            ahead.filter(|_| name == LIVE || through < bound).map(|batch| (name.into(), batch)),
        );
        Ok(through > written)
    }

    async fn write(
        &mut self,
        change: impl FnOnce(&mut BTreeMap<String, SetState>),
        action: Action,
        signals: &[Signal],
    ) -> Result<(), Halt> {
        if !matches!(action, Action::Apply(..)) {
            // The log's records say which sets to keep, so first check that it has lost nothing.
            self.reader.check().await?;
            self.batches.clear();
        }
        let mut next = self.manifest.clone();
        change(&mut next.sets);
        self.views.write(&mut next, action, signals).await?;
        self.manifest = next;
        Ok(())
    }
}
