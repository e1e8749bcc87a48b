//! Folding the log into sets. Each page of events is written with its checkpoint, or not at all.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use ciranda_kernel::Position;
use ciranda_log::{Page, Reader};
use ciranda_views::{Action, Folded, LIVE, Manifest, Projection, Set, SetState, Shape, Views};
use futures_util::FutureExt;
use uuid::Uuid;

use crate::Halt;

const PAGE_EVENTS: usize = 8_192;

pub(crate) struct Builder {
    reader: Reader,
    views: Views,
    projections: Vec<Arc<dyn Projection>>,
    shape: Shape,
    manifest: Manifest,
    live_is_stuck: bool,
    /// For a set that is catching up: a position, and the page that follows it.
    read_ahead: BTreeMap<String, (Position, Page)>,
}

impl Builder {
    /// Writes the manifest at once, so that an earlier leader's next write is refused.
    pub async fn take_over(
        reader: Reader,
        views: Views,
        projections: Vec<Arc<dyn Projection>>,
    ) -> Result<Self, Halt> {
        let (manifest, head) = (views.refresh().await?, reader.head().await?);
        let shape = projections.iter().map(|p| (p.name().into(), p.version())).collect();
        let mut builder = Self {
            reader,
            views,
            projections,
            shape,
            manifest,
            live_is_stuck: false,
            read_ahead: BTreeMap::new(),
        };
        builder.write(|_| {}, Action::None, &[]).await?;

        let log = builder.reader.log_id();
        // Views that are ahead of the log were folded before it was put back from a backup.
        if builder.manifest.log != log
            || builder.manifest.sets.values().any(|set| set.position > head)
        {
            for set in builder.set_names() {
                builder.drop(&set).await?;
            }
            builder.manifest.log = log;
        }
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

    /// Whether the set was folded by exactly this release's projections.
    pub fn is_current(&self, state: &SetState) -> bool {
        state.shape == self.shape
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
        let advanced = self.advance(LIVE, self.reader.known_head()).await;
        self.live_is_stuck = matches!(advanced, Err(Halt::Stuck(_)));
        advanced
    }

    pub fn live_is_moving(&self) -> bool {
        self.can_advance_live() && !self.live_is_stuck
    }

    /// Folds one more page into a set, but nothing past `bound`. Says whether there was any.
    pub async fn advance(&mut self, set: &str, bound: Position) -> Result<bool, Halt> {
        match self.advance_by(set, bound, PAGE_EVENTS).await {
            // Going commit by commit takes in all that comes before the fault.
            Err(Halt::Stuck(_)) => self.advance_by(set, bound, 1).await,
            advanced => advanced,
        }
    }

    pub async fn create(
        &mut self,
        set: &str,
        target: Position,
        rebuild: Option<Uuid>,
    ) -> Result<(), Halt> {
        let state =
            SetState { position: Position::START, target, shape: self.shape.clone(), rebuild };
        self.write(|sets| drop(sets.insert(set.into(), state)), Action::Create(set.into()), &[])
            .await
    }

    pub async fn drop(&mut self, set: &str) -> Result<(), Halt> {
        self.read_ahead.remove(set);
        self.write(|sets| drop(sets.remove(set)), Action::Drop(set.into()), &[]).await
    }

    pub async fn make_live(&mut self, set: &str) -> Result<(), Halt> {
        self.read_ahead.clear();
        let swap = |sets: &mut BTreeMap<_, _>| {
            let state = sets.remove(set);
            sets.extend(state.map(|state| (LIVE.into(), state)));
        };
        self.write(swap, Action::Rename { from: set.into(), to: LIVE.into() }, &[]).await
    }

    async fn advance_by(&mut self, set: &str, bound: Position, limit: usize) -> Result<bool, Halt> {
        let Some(after) =
            self.state(set).map(|state| state.position).filter(|after| *after < bound)
        else {
            return Ok(false);
        };
        let page = match self.read_ahead.remove(set) {
            Some((position, page)) if position == after && limit == PAGE_EVENTS => page,
            _ => self.reader.read_after(after, limit).await?,
        };
        let (through, reader) = (page.through.min(bound), self.reader.clone());
        let far_behind = page.events.len() >= PAGE_EVENTS / 2 && through < bound;
        let read_ahead =
            async { if far_behind { reader.read_after(through, limit).await.ok() } else { None } };
        let (ahead, folded) = tokio::join!(biased; read_ahead, self.fold(set, &page, through));
        self.read_ahead.extend(ahead.map(|page| (set.into(), (through, page))));
        folded.map(|()| through > after)
    }

    async fn fold(&mut self, name: &str, page: &Page, through: Position) -> Result<(), Halt> {
        let events: Vec<_> =
            page.public().map(Arc::as_ref).filter(|event| event.position <= through).collect();
        let (set, shape, mut folded) =
            (self.set(name), &self.manifest.sets[name].shape, Folded::default());
        for projection in self.projections.iter().filter(|p| shape.contains_key(p.name())) {
            let outcome =
                AssertUnwindSafe(projection.fold(&events, &set, &mut folded)).catch_unwind().await;
            outcome
                .map_err(|_| Halt::Stuck(format!("the {} view panicked", projection.name())))??;
        }
        let checkpoint = |sets: &mut BTreeMap<String, SetState>| {
            sets.entry(name.into()).and_modify(|state| state.position = through);
        };
        let moved = if name == LIVE { &folded.moved[..] } else { &[] };
        self.write(checkpoint, Action::Apply(name.into(), folded.changes), moved).await
    }

    async fn write(
        &mut self,
        change: impl FnOnce(&mut BTreeMap<String, SetState>),
        action: Action,
        moved: &[String],
    ) -> Result<(), Halt> {
        let mut next = self.manifest.clone();
        change(&mut next.sets);
        self.views.write(&mut next, action, moved).await?;
        self.manifest = next;
        Ok(())
    }
}
