//! A replica that is behind takes the log's place. The shop must refuse to go on, and once an
//! operator has accepted the loss, it must finish its orders without moving any money twice.

use std::sync::Arc;
use std::time::Duration;

use ciranda_log::{Loss, MemoryStore, Reader, Store};
use ciranda_runtime::{Context, Runtime, loss};
use ciranda_views::{Manifest, Views};
use tokio::time::sleep;

use crate::client::Client;
use crate::ledger::Ledger;
use crate::placement::SKUS;
use crate::process::Process;
use crate::scenario::Outcome;
use crate::shop::Shop;
use crate::stock;

/// Long enough for every process to have checked the log.
const NOTICED_WITHIN: Duration = Duration::from_millis(1_200);

pub struct Replica {
    log: MemoryStore,
    /// How many commands had been answered when it fell behind.
    answered: usize,
}

pub async fn witnessed(shop: &Shop, reader: &Reader) -> Outcome<Vec<Loss>> {
    let views = Manifest::read(&*shop.views).await?;
    let by_views = ciranda_projector::witness(reader, &views).await?;
    Ok(loss::find(reader).await?.into_iter().chain(by_views).collect())
}

impl Replica {
    pub fn fall_behind(client: &Client) -> Self {
        Self { log: client.cluster.shop.log.copy(), answered: client.sent.lock().len() }
    }

    /// The shop must be quiet. Returns the gateway's books as they stood, if anything was lost.
    pub async fn take_over(self, client: &Client) -> Outcome<Option<Ledger>> {
        let (shop, kept) = (&client.cluster.shop, self.log.head().await?);
        if kept == shop.log.head().await? {
            return Ok(None);
        }
        sleep(NOTICED_WITHIN).await;
        let views = Manifest::read(&*shop.views).await?.sets;
        if shop.dice.one_in(3) {
            client.cluster.end_all();
        }
        shop.log.replace_with(&self.log);
        for _ in 0..8 {
            let receive = |node: Arc<crate::cluster::Node>| async move {
                stock::receipt(1, None).submit(&node, SKUS[0], Context::default()).await
            };
            let accepted = client.cluster.visit(receive).await.is_some_and(|answer| answer.is_ok());
            shop.require(!accepted, || "a command was accepted after the log lost events".into());
            shop.dice.pause(0..=400).await;
        }
        shop.require(shop.log.head().await? == kept, || "the shortened log was written to".into());
        let is_kept = Manifest::read(&*shop.views).await?.sets == views;
        shop.require(is_kept, || "the views that showed the loss were overwritten".into());

        shop.state.lock().is_closed = true;
        shop.state.lock().has_lost_events = true;
        client.cluster.end_all();
        let books = shop.ledger.lock().clone();
        accept(shop).await?;
        shop.deliveries.lock().values_mut().for_each(|handled| handled.retain(|at| *at <= kept));
        shop.state.lock().is_closed = false;

        // The storefront sends again the orders that it was told had been placed.
        let lost = client.sent.lock().split_off(self.answered);
        for sent in lost.into_iter().filter(|sent| sent.action.order().is_some()) {
            client.send(&sent.id, sent.action).await;
        }
        Ok(Some(books))
    }
}

async fn accept(shop: &Arc<Shop>) -> Outcome {
    let log = Arc::new(shop.log.clone());
    let (reader, writer) = ciranda_log::open(log, shop.model.catalog.clone()).await?;
    let losses = witnessed(shop, &reader).await?;
    shop.require(!losses.is_empty(), || "no witness shows the loss".into());
    Runtime::new(reader, writer, Process::new(shop), None).accept_loss(losses, &[]).await?;
    Views::open(shop.views.clone(), shop.log.id()).await?.clear().await?;

    shop.state.lock().set_positions.clear();
    shop.state.lock().seen.clear();
    shop.events().await.iter().for_each(|event| shop.note_seen(event));
    Ok(())
}
