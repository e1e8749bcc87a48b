use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ciranda_postgres::{Database, Error, Session};
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use uuid::Uuid;

/// How often to check whether other processes remain to be notified, or to try to reconnect.
const CHECK_EVERY: Duration = Duration::from_secs(1);

/// Every process that has the log open holds this lock, shared.
const EVERYONE: &str = "hashtext('ciranda_log.open'), 0";

/// A connection for each process that has the log open. It hears of the others' commits, and holds
/// a lock that the server drops when the process dies, so that its leases need not run out.
pub(super) struct Presence {
    pub instance: Uuid,
    others: Arc<Others>,
    keeper: JoinHandle<()>,
}

struct Others {
    /// The payload of this process's notifications, by which it ignores its own.
    own_name: String,
    exist: AtomicBool,
    appended: Notify,
}

impl Presence {
    pub async fn announce(database: &Database) -> Result<Self, Error> {
        let instance = Uuid::new_v4();
        let others = Arc::new(Others {
            own_name: instance.to_string(),
            exist: AtomicBool::new(true),
            appended: Notify::new(),
        });
        let session = join(database, instance, &others).await?;
        let keeper = tokio::spawn(keep(session, database.clone(), instance, others.clone()));
        Ok(Self { instance, others, keeper })
    }

    /// The payload to notify with after an append, or `None` if no other process is listening.
    pub fn announcer(&self) -> Option<&str> {
        self.others.exist.load(Ordering::Relaxed).then_some(&self.others.own_name)
    }

    pub async fn another_appended(&self) {
        self.others.appended.notified().await;
    }

    pub async fn has_ended(&self, database: &Database, instance: Uuid) -> bool {
        if instance == self.instance {
            return false;
        }
        let sql = "SELECT WHERE pg_try_advisory_xact_lock($1)";
        database.read(sql, &[&lock_of(instance)]).await.is_ok_and(|free| !free.is_empty())
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.keeper.abort();
    }
}

fn lock_of(instance: Uuid) -> i64 {
    instance.as_u64_pair().1.cast_signed()
}

async fn join(database: &Database, instance: Uuid, others: &Arc<Others>) -> Result<Session, Error> {
    let listener = others.clone();
    let notified = move |sender: &str| {
        if sender != listener.own_name {
            listener.exist.store(true, Ordering::Relaxed);
            listener.appended.notify_one();
        }
    };
    let session = database.session(notified).await?;
    // Our lock is taken in shared mode, because our previous connection may still hold it.
    let (lock, name) = (lock_of(instance), &others.own_name);
    let greeting = format!(
        "SELECT pg_advisory_lock_shared({lock}), pg_advisory_lock_shared({EVERYONE});
         LISTEN ciranda_log; NOTIFY ciranda_log, '{name}'"
    );
    session.run(&greeting).await?;
    Ok(session)
}

async fn keep(first: Session, database: Database, instance: Uuid, others: Arc<Others>) {
    let others_exist = format!("SELECT NOT pg_try_advisory_xact_lock({EVERYONE})");
    let mut session = Ok(first);
    loop {
        if let Ok(session) = session {
            while let Ok(row) = session.query_one(&others_exist, &[]).await {
                others.exist.store(row.try_get(0).unwrap_or(true), Ordering::Relaxed);
                tokio::time::sleep(CHECK_EVERY).await;
            }
        } else {
            // The failure is not logged here, since any read or append reports the outage.
            tokio::time::sleep(CHECK_EVERY).await;
        }
        session = join(&database, instance, &others).await;
    }
}
