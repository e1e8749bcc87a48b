use uuid::Uuid;

use crate::connection::Connector;
use crate::{IfAbsent, Session};

/// An empty database on the server in `CIRANDA_TEST_POSTGRES`, deleted when this is dropped.
/// Being for tests, it panics when anything fails.
pub struct Scratch {
    server: String,
    name: String,
}

impl Scratch {
    pub async fn create() -> Self {
        Self::create_with("").await
    }

    /// `options` are those of `CREATE DATABASE`.
    pub async fn create_with(options: &str) -> Self {
        let server = std::env::var("CIRANDA_TEST_POSTGRES").expect(
            "CIRANDA_TEST_POSTGRES is set by: scripts/stack up postgres; eval \"$(scripts/stack env)\"",
        );
        let name = format!("ciranda_test_{}", Uuid::new_v4().simple());
        let create = format!("CREATE DATABASE {name} TEMPLATE template0 {options}");
        connect(&server).await.run(&create).await.expect("the test server creates a database");
        Self { server, name }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The URL already has a query string. Parameters appended to it override the earlier ones.
    pub fn url(&self) -> String {
        let separator = if self.server.contains('?') { '&' } else { '?' };
        format!("{}{separator}dbname={}", self.server, self.name)
    }

    /// A direct connection, for a test to inspect or change the database.
    pub async fn session(&self) -> Session {
        connect(&self.url()).await
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let server = self.server.clone();
        let delete = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        // The test's own runtime cannot be blocked on. A failure only leaves a database behind.
        let _ = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.map(|runtime| {
                runtime.block_on(async { connect(&server).await.run(&delete).await })
            })
        })
        .join();
    }
}

async fn connect(url: &str) -> Session {
    let connector =
        Connector::new(url, "public", IfAbsent::Create).expect("the test server's URL is right");
    connector.session(|_| ()).await.expect("the test server is up")
}
