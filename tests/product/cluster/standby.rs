//! A real primary and its streaming, asynchronous standby, for one test alone.

use super::Stack;
use crate::shop::*;

#[derive(Clone, Copy)]
pub enum Server {
    /// The one that began as the primary, whatever it is now.
    Primary,
    Standby,
}

/// Both end when this is dropped.
pub struct Pair {
    stack: Stack,
    urls: [String; 2],
}

impl Pair {
    pub async fn new() -> Self {
        let stack = Stack::own("standby").await;
        let (primary, standby) = tokio::join!(
            stack.setting("CIRANDA_LOG"),
            stack.setting("CIRANDA_TEST_POSTGRES_STANDBY")
        );
        Self { stack, urls: [primary, standby] }
    }

    /// Names both, the primary first.
    pub fn url(&self) -> String {
        self.url_of(&[Server::Primary, Server::Standby])
    }

    pub fn url_of(&self, servers: &[Server]) -> String {
        let host = |server: &Server| self.urls[*server as usize].split(['@', '/']).nth(3).unwrap();
        let hosts: Vec<_> = servers.iter().map(host).collect();
        self.urls[0].replace(host(&Server::Primary), &hosts.join(","))
    }

    /// A shop whose log and views are at [`Self::url`].
    pub fn site(&self) -> Site {
        Site::new().with(&["--log", &self.url(), "--views", &self.url()])
    }

    /// A primary that stops so first sends all that it has to a running standby.
    pub async fn stop(&self, server: Server) {
        self.control("stop", server).await;
    }

    pub async fn start(&self, server: Server) {
        self.control("start", server).await;
    }

    /// Returns once the standby takes writes.
    pub async fn promote(&self) {
        self.stack.call(&["promote"]).await;
    }

    /// Starts the stopped primary as a standby of the promoted one.
    pub async fn demote(&self) {
        self.stack.call(&["demote"]).await;
    }

    /// Waits until the standby has applied all that the primary has committed so far.
    pub async fn catch_up(&self) {
        let written = self.sql(Server::Primary, "SELECT pg_current_wal_flush_lsn()").await;
        let has_it = format!("SELECT pg_last_wal_replay_lsn() >= '{written}'");
        eventually("the standby has caught up", async || {
            (self.sql(Server::Standby, &has_it).await == "t").then_some(())
        })
        .await;
    }

    /// What `psql` prints for a statement in the shop's database.
    pub async fn sql(&self, server: Server, statement: &str) -> String {
        let url = &self.urls[server as usize];
        self.stack.call(&["psql", "-XAtq", "-d", url, "-c", statement]).await.trim().into()
    }

    async fn control(&self, action: &str, server: Server) {
        self.stack.call(&[action, ["postgres", "standby"][server as usize]]).await;
    }
}
