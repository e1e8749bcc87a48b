//! The log and the views: each alone, against each other, and against the clock.

use ciranda_domain::services::catalog;
use ciranda_log::StoreError;
use ciranda_query_api::views_finding;
use ciranda_runtime::health::{self, Finding};
use ciranda_views::Manifest;

use super::Report;
use crate::feed::Feed;
use crate::loss_evidence::{LossEvidence, require_log_file};
use crate::settings::Settings;
use crate::stores::IfAbsent;

pub async fn check(settings: &Settings, feed: Option<&Feed>, report: &mut Report) {
    let manifest = check_views(settings, report).await.unwrap_or_else(|finding| {
        report.add("views", [finding]);
        Manifest::default()
    });
    let open = async {
        require_log_file(&settings.log, &manifest)?;
        settings.log.connect(IfAbsent::Refuse, catalog()).await
    };
    let (log, reader, _) = match open.await {
        Ok(opened) => opened,
        Err(error) => {
            let cure = "Check --log and --data, and that this release is as new as the shop's.";
            let other = |error| Finding::fault("log_unusable", format!("{error:#}"), cure);
            let as_store_error =
                |error: anyhow::Error| error.downcast::<StoreError>().map(Finding::from);
            return report
                .add("log", [error.downcast().or_else(as_store_error).unwrap_or_else(other)]);
        }
    };
    report.add("log", log.verify().await.err().map(Finding::from));
    report.add("log", log.awaits_migration().then(|| migration("log")));

    // Rules that are wrong in themselves, and a damaged log, are findings of other checks.
    if let Ok(rules) = settings.shop.rules()
        && settings.keeps_stock()
        && reader.fault().is_none()
    {
        report.setting(crate::locations::check(&reader, &rules.locations).await);
    }

    let mut evidence = LossEvidence::gather(&reader, &manifest).await;
    // Brokers that do not answer are a finding of their own check.
    if let (Ok(evidence), Some(feed)) = (&mut evidence, feed) {
        let _ = feed.add_loss_evidence(&reader, evidence).await;
    }
    report.add("losses", evidence.map_or_else(|e| vec![e.into()], |t| t.findings().collect()));
    let clock = health::clock(&reader, chrono::Utc::now()).await;
    report.add("clock", clock.unwrap_or_else(|error| Some(error.into())));
}

async fn check_views(settings: &Settings, report: &mut Report) -> Result<Manifest, Finding> {
    if settings.views.admits_one_process() {
        let cause =
            "sled's views cannot be opened without writing to them, so they were not checked";
        let cure = "`ciranda serve` checks the log against them when it starts.";
        return Err(Finding::warning("views_unchecked", cause, cure));
    }
    let opened = settings.views.open_existing(&settings.log).await.map_err(|error| {
        let cure = "Check --views. Views that are deleted are rebuilt from the log.";
        Finding::fault("views_unusable", format!("{error:#}"), cure)
    });
    let Some(views) = opened? else { return Ok(Manifest::default()) };
    let manifest = Manifest::read(&*views).await.map_err(views_finding)?;
    report.add("views", views.verify().await.err().map(views_finding));
    report.add("views", views.awaits_migration().then(|| migration("views")));
    Ok(manifest)
}

fn migration(store: &str) -> Finding {
    Finding::warning(
        "awaits_migration",
        format_args!("the form of the {store} is an earlier release's"),
        "The next start migrates it, and that release then refuses it. Take an export first, and \
         stop all of its processes.",
    )
}
