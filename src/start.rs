//! Opening a shop's stores to serve from them.

use std::sync::Arc;

use anyhow::Result;
use ciranda_kernel::Catalog;
use ciranda_log::{Reader, Store, Writer};
use ciranda_runtime::health::Finding;
use ciranda_views::{Manifest, Views};
use futures_util::future::OptionFuture;

use crate::loss_evidence::{LossEvidence, require_log_file};
use crate::settings::Settings;
use crate::stores::IfAbsent;

pub struct Stores {
    pub log: Arc<dyn Store>,
    pub reader: Reader,
    pub writer: Writer,
    pub views: Option<Views>,
}

impl Stores {
    /// Refuses a log that has lost events, before anything is written to it or to the views.
    pub async fn open(settings: &Settings, catalog: Catalog, needs_views: bool) -> Result<Self> {
        // sled can be opened only once and only for writing, so what this look opens is kept.
        let is_sled = settings.views.admits_one_process();
        let look = async {
            let found = if needs_views || !is_sled {
                settings.views.open_existing(&settings.log).await?
            } else {
                None
            };
            let manifest = OptionFuture::from(found.as_deref().map(Manifest::read)).await;
            anyhow::Ok((manifest.transpose()?.unwrap_or_default(), found.filter(|_| is_sled)))
        };
        let (manifest, sled) = match look.await {
            Err(error) if !needs_views => {
                tracing::warn!(%error, "the log cannot be checked against the views");
                Default::default()
            }
            looked => looked?,
        };
        require_log_file(&settings.log, &manifest)?;
        let (log, reader, writer) = settings.log.connect(IfAbsent::Create, catalog).await?;
        let evidence = LossEvidence::gather(&reader, &manifest).await.map_err(Finding::from)?;
        if let Some(finding) = evidence.findings().next() {
            // The loss is noted in the log, because processes on other machines may not see these views.
            if let Some(loss) = evidence.losses.first().filter(|_| settings.log.is_on_a_server()) {
                reader.report(loss.clone()).await;
            }
            return Err(finding.into());
        }
        // A damaged log does not stop the start, so that the process can say why it is not ready.
        let _ = reader.check().await;

        let views = match sled {
            None if needs_views => Some(settings.views.open(&settings.log).await?),
            opened => opened,
        };
        let views = OptionFuture::from(views.map(|store| Views::open(store, reader.log_id())));
        Ok(Self { views: views.await.transpose()?, log, reader, writer })
    }
}
