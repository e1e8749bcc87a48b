//! Finds a customer's orders for the command API, which knows no views.

use std::time::Duration;

use anyhow::{Context, Result};
use ciranda_command_api::CustomerOrders;
use ciranda_log::Reader;
use ciranda_views::orders::{Filter, Sort};
use ciranda_views::{LIVE, Needs, Views};
use ciranda_web::Problem;
use futures_util::future::BoxFuture;

use crate::stores::{LogLocation, ViewsLocation};

const CATCH_UP_MAX: Duration = Duration::from_secs(10);
const PAGE: usize = 1_000;

pub struct InViews {
    pub reader: Reader,
    /// `None` in a process that runs neither the projector nor the query API.
    pub open: Option<Views>,
    pub location: (ViewsLocation, LogLocation),
}

impl CustomerOrders for InViews {
    fn find<'a>(
        &'a self,
        customer_id: &'a str,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<String>, Problem>> {
        let unavailable =
            |error| Problem::unavailable("views_unavailable", format_args!("{error:#}"));
        Box::pin(async move { self.read(customer_id, limit).await.map_err(unavailable) })
    }
}

impl InViews {
    async fn read(&self, customer_id: &str, limit: usize) -> Result<Vec<String>> {
        let needs = Needs { position: self.reader.head().await?, ..Needs::default() };
        let views = self.views().await?;
        tokio::time::timeout(CATCH_UP_MAX, views.wait_for(LIVE, needs)).await.context(
            "the views are behind the log, so they may not show all the customer's orders",
        )?;
        let filter = Filter {
            customer_id: Some(customer_id.into()),
            sort: Sort::Oldest,
            ..Filter::default()
        };
        let (mut ids, mut after) = (Vec::new(), None);
        let live = views.set(LIVE);
        loop {
            let found = live.orders(&filter, after, PAGE).await?;
            for json in &found.orders {
                let orders = live.with_unnamed_replacements(json, limit - ids.len()).await?;
                ids.extend(orders.into_iter().map(|order| order.id));
                if ids.len() >= limit {
                    return Ok(ids);
                }
            }
            after = found.next;
            if after.is_none() {
                return Ok(ids);
            }
        }
    }

    /// An erasure is rare, so a process that has no other use for the views opens them for each one.
    async fn views(&self) -> Result<Views> {
        if let Some(views) = &self.open {
            return Ok(views.clone());
        }
        let (views, log) = &self.location;
        let store =
            if views.admits_one_process() { None } else { views.open_existing(log).await? };
        let store = store.context(
            "this process cannot read the views; give it the shop's --views, which must not be sled",
        )?;
        Ok(Views::open(store, self.reader.log_id()).await?)
    }
}
