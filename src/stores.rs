//! Opening the log and the views where the settings say they are.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use ciranda_kernel::Catalog;
use ciranda_log::{DataFolder, FolderError, Reader, SqliteStore, Store, Writer};
use ciranda_views::{SledViews, SqliteViews, ViewStore};
use clap::Args;

#[derive(Args, Clone)]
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

#[derive(Args, Clone)]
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
    /// For read-only commands. Nothing is written.
    Refuse,
}

impl LogLocation {
    pub async fn open(&self, if_absent: IfAbsent) -> Result<Arc<dyn Store>> {
        Ok(match scheme(&self.log) {
            "sqlite" => Arc::new(match if_absent {
                IfAbsent::Create => SqliteStore::open(&self.folder(if_absent)?)?,
                IfAbsent::Refuse => SqliteStore::open_to_read(&self.folder(if_absent)?)?,
            }),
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

    /// As [`Self::open`], with a reader and a writer. It refuses a restore that was not finished.
    pub async fn connect(
        &self,
        if_absent: IfAbsent,
        catalog: Catalog,
    ) -> Result<(Arc<dyn Store>, Reader, Writer)> {
        let store = self.open(if_absent).await?;
        ciranda_backup::require_whole(&*store).await?;
        let (reader, writer) = ciranda_log::open(store.clone(), catalog).await?;
        Ok((store, reader, writer))
    }

    pub fn is_on_a_server(&self) -> bool {
        self.log != "sqlite"
    }

    /// The data folder, if it holds a shop.
    pub fn existing_folder(&self) -> Result<Option<DataFolder>> {
        match DataFolder::open(&self.data) {
            Err(FolderError::Missing(_)) => Ok(None),
            opened => Ok(Some(opened?)),
        }
    }

    pub fn folder(&self, if_absent: IfAbsent) -> Result<DataFolder> {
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

    /// The views, if any exist. Only sled, which has no read-only mode, is opened for writing.
    pub async fn open_existing(&self, log: &LogLocation) -> Result<Option<Arc<dyn ViewStore>>> {
        fn shared(store: impl ViewStore) -> Arc<dyn ViewStore> {
            Arc::new(store)
        }
        #[cfg(feature = "postgres")]
        if let "postgres://" | "postgresql://" = scheme(&self.views) {
            return Ok(ciranda_views::PostgresViews::open_existing(&self.views).await?.map(shared));
        }
        Ok(match (&*self.views, log.existing_folder()) {
            ("sqlite", Ok(Some(folder))) => SqliteViews::open_to_read(folder.path())?.map(shared),
            ("sled", Ok(Some(folder))) if SledViews::is_in(folder.path()) => {
                Some(shared(SledViews::open(folder.path())?))
            }
            // No views yet. A bad folder or setting is reported later, on opening them to write.
            _ => None,
        })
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
