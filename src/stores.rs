//! Opening the log and the views where the settings say they are.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use ciranda_log::{DataFolder, SqliteStore, Store};
use ciranda_views::{SledViews, SqliteViews, ViewStore};
use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "Storage")]
pub struct LogLocation {
    /// The folder that holds whatever is not on a server
    #[arg(long, env = "CIRANDA_DATA", default_value = "ciranda-data", value_name = "DIR")]
    data: PathBuf,

    /// Where the event log is: sqlite, postgres://… or kurrentdb://…
    #[arg(
        long,
        env = "CIRANDA_LOG",
        hide_env_values = true,
        default_value = "sqlite",
        value_name = "URL"
    )]
    log: String,
}

#[derive(Args)]
#[command(next_help_heading = "Storage")]
pub struct ViewsLocation {
    /// Where the views are: sqlite, sled or postgres://…
    #[arg(
        long,
        env = "CIRANDA_VIEWS",
        hide_env_values = true,
        default_value = "sqlite",
        value_name = "URL"
    )]
    views: String,
}

/// What to do where there is no shop yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfAbsent {
    Create,
    Refuse,
}

impl LogLocation {
    pub async fn open(&self, if_absent: IfAbsent) -> Result<Arc<dyn Store>> {
        Ok(match scheme(&self.log) {
            "sqlite" => Arc::new(SqliteStore::open(&self.folder(if_absent)?)?),
            #[cfg(feature = "postgres")]
            "postgres://" | "postgresql://" => Arc::new(match if_absent {
                IfAbsent::Create => ciranda_log::PostgresStore::open(&self.log).await?,
                IfAbsent::Refuse => ciranda_log::PostgresStore::open_existing(&self.log).await?,
            }),
            #[cfg(not(feature = "postgres"))]
            "postgres://" | "postgresql://" => {
                bail!("--log needs a build with the postgres feature")
            }
            "kurrentdb://" | "kurrentdb+discover://" | "esdb://" | "esdb+discover://" => {
                open_kurrentdb(&self.log, if_absent).await?
            }
            _ => bail!("--log must be sqlite, postgres://… or kurrentdb://…"),
        })
    }

    fn folder(&self, if_absent: IfAbsent) -> Result<DataFolder> {
        Ok(if if_absent == IfAbsent::Create {
            DataFolder::create(&self.data)
        } else {
            DataFolder::open(&self.data)
        }?)
    }
}

impl ViewsLocation {
    pub fn admits_one_process(&self) -> bool {
        self.views == "sled"
    }

    pub async fn open(&self, log: &LogLocation) -> Result<Arc<dyn ViewStore>> {
        Ok(match scheme(&self.views) {
            "sqlite" => Arc::new(SqliteViews::open(log.folder(IfAbsent::Create)?.path())?),
            "sled" => Arc::new(SledViews::open(log.folder(IfAbsent::Create)?.path())?),
            #[cfg(feature = "postgres")]
            "postgres://" | "postgresql://" => {
                Arc::new(ciranda_views::PostgresViews::open(&self.views).await?)
            }
            #[cfg(not(feature = "postgres"))]
            "postgres://" | "postgresql://" => {
                bail!("--views needs a build with the postgres feature")
            }
            _ => bail!("--views must be sqlite, sled or postgres://…"),
        })
    }
}

#[cfg(feature = "kurrentdb")]
async fn open_kurrentdb(url: &str, if_absent: IfAbsent) -> Result<Arc<dyn Store>> {
    Ok(Arc::new(match if_absent {
        IfAbsent::Create => ciranda_log::KurrentStore::open(url).await?,
        IfAbsent::Refuse => ciranda_log::KurrentStore::open_existing(url).await?,
    }))
}

#[cfg(not(feature = "kurrentdb"))]
async fn open_kurrentdb(_: &str, _: IfAbsent) -> Result<Arc<dyn Store>> {
    bail!("--log needs a build with the kurrentdb feature")
}

/// `sqlite`, or `postgres://` for any such URL.
fn scheme(location: &str) -> &str {
    location.find("://").map_or(location, |end| &location[..end + "://".len()])
}
