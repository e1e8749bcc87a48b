//! `ciranda accept-loss`: the one way to go on with a log that has lost events.

use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use ciranda_domain::rules::Rules;
use ciranda_domain::services::catalog;
use ciranda_kernel::Position;
use ciranda_log::{Loss, Reader};
use ciranda_reactors::gateway::Sandbox;
use ciranda_reactors::{mail, webhooks};
use ciranda_runtime::{RealWorld, Runtime, progress};
use ciranda_views::orders::{Filter, OrderView};
use ciranda_views::stock::StockView;
use ciranda_views::{LIVE, Set, Views};
use serde_json::json;

use crate::Program;
use crate::feed::Feed;
use crate::loss_evidence::LossEvidence;
use crate::output::say;
use crate::settings::Settings;
use crate::stores::IfAbsent;

const PAGE: usize = 500;

pub async fn run(settings: Settings, program: Program) -> Result<ExitCode> {
    if !settings.log.is_on_a_server() {
        // A mistyped folder must not become a new shop.
        settings.log.folder(IfAbsent::Refuse)?;
    }
    let (store, reader, writer) = settings.log.connect(IfAbsent::Create, catalog()).await?;
    let views = Views::open(settings.views.open(&settings.log).await?, reader.log_id()).await?;
    let manifest = views.refresh().await?;
    let mut evidence = LossEvidence::gather(&reader, &manifest).await?;
    Feed::choose(&settings)?.add_loss_evidence(&reader, &mut evidence).await?;
    let losses = evidence.into_losses();
    if losses.is_empty() {
        say!("Nothing shows that the log has lost events, so nothing was changed.")?;
        return Ok(ExitCode::SUCCESS);
    }

    let live = manifest.sets.contains_key(LIVE).then(|| views.set(LIVE));
    let (file, orders) = keep_evidence(&settings, &reader, &losses, live)
        .await
        .context("cannot keep the evidence")?;
    losses.iter().try_for_each(|loss| say!("Accepted that {loss}."))?;
    let runtime = Runtime::new(reader, writer, Arc::new(RealWorld), None);
    let subscribers = progress::all(runtime.reader()).await?;
    let mut messengers = messengers(&program);
    messengers
        .extend(subscribers.keys().map(String::as_str).filter(|it| webhooks::is_endpoint(it)));
    runtime.accept_loss(losses, &messengers).await?;
    // Last, so that a run which is cut short leaves the shop refusing to start.
    views.clear().await?;
    views.close().await?;
    store.close().await?;
    say!("Orders that the views knew more of than the log does: {orders}.")?;
    say!("They are in {}, with the stock as it stood.", file.display())?;
    say!("Compare them with the gateway and the warehouse, and then start the shop.")?;
    Ok(ExitCode::SUCCESS)
}

/// Every subscriber that sends messages, webhooks aside, whether or not the settings switch it on.
fn messengers(program: &Program) -> Vec<&'static str> {
    let own = ciranda_reactors::services(&Rules::default(), Arc::new(Sandbox::default()));
    [&own.messengers[..], &program.services.messengers, &[mail::SUBSCRIBER]].concat()
}

/// Writes what only the views still know to a file. Returns it, and how many orders it holds.
async fn keep_evidence(
    settings: &Settings,
    reader: &Reader,
    losses: &[Loss],
    live: Option<Set>,
) -> Result<(PathBuf, usize)> {
    let folder = settings.log.folder(IfAbsent::Create)?;
    let draft = tempfile::NamedTempFile::new_in(folder.path())?;
    let (mut out, mut orders) = (BufWriter::new(draft.as_file()), 0);
    losses.iter().try_for_each(|loss| writeln!(out, "{}", json!({"loss": loss})))?;
    if let Some(live) = live {
        orders = write_lost_orders(&live, reader, &mut out).await?;
        let mut after = None;
        loop {
            let mut page = live.list::<StockView>(after.as_deref(), PAGE).await?;
            page.iter().try_for_each(|(_, stock)| writeln!(out, r#"{{"stock":{stock}}}"#))?;
            let Some((last, _)) = page.pop() else { break };
            after = Some(last);
        }
    }
    out.into_inner().map_err(|error| error.into_error())?.sync_all()?;
    let file = folder.path().join(format!("lost-{}.jsonl", super::time_for_a_name()));
    draft.persist_noclobber(&file)?;
    #[cfg(unix)]
    std::fs::File::open(folder.path())?.sync_all()?;
    Ok((file, orders))
}

/// Writes each order whose view shows an event that the log lacks, and returns how many there were.
async fn write_lost_orders(live: &Set, reader: &Reader, out: &mut impl Write) -> Result<usize> {
    let (mut count, mut after) = (0, None);
    loop {
        let found = live.orders(&Filter::default(), after, PAGE).await?;
        for json in &found.orders {
            let order: OrderView = serde_json::from_str(json)?;
            let last = reader.event_after(Position(order.position.0.saturating_sub(1))).await?;
            if last
                .is_none_or(|last| last.key() != order.id || last.recorded_at != order.updated_at)
            {
                writeln!(out, r#"{{"order":{json}}}"#)?;
                count += 1;
            }
        }
        after = found.next;
        if after.is_none() {
            return Ok(count);
        }
    }
}
