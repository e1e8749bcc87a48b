use crate::{Error, Session};

/// What a schema holds.
pub struct Layout {
    pub schema: &'static str,
    /// Each takes the schema one version on. One that has been released never changes.
    pub migrations: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfAbsent {
    Create,
    /// For read-only commands, to which a mistyped URL must not look like an empty shop. They
    /// migrate nothing and cannot write, so a standby or a read-only user is enough.
    Refuse,
}

/// A schema's version is the number of migrations that it has had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    /// What the schema had when it was opened, before any migration.
    pub found: usize,
    /// The newest that this release knows. One found to be newer is refused.
    pub newest: usize,
}

impl Version {
    pub fn is_old(self) -> bool {
        self.found < self.newest
    }
}

/// What a database holds under the schema's name.
pub(crate) struct Found {
    pub database: String,
    /// None if there is no schema, or an empty one.
    pub version: Option<usize>,
    has_schema: bool,
    has_key: bool,
}

impl Layout {
    /// Only reads. Refuses a database that this release cannot use.
    pub(crate) async fn inspect(&self, session: &Session) -> Result<Found, Error> {
        let schema = self.schema;
        let found = session.query_one(INSPECT, &[&schema]).await?;
        let database: String = found.try_get("database")?;
        let refuse = |why: &str| Err(Error::Unusable(format!("the database {database} {why}")));
        let is = |fact| found.try_get::<_, bool>(fact);

        let version = if !is("unicode")? {
            return refuse("is not in UTF8; create it with ENCODING 'UTF8'");
        } else if is("ours")? {
            let sql = format!("SELECT version FROM {schema}.ciranda_layout");
            Some(session.query_one(&sql, &[]).await?.try_get::<_, i32>(0)? as usize)
        } else if is("occupied")? {
            return refuse(&format!("has a schema {schema} that is not Ciranda's"));
        } else {
            None
        };
        if version > Some(self.migrations.len()) {
            return refuse("was written by a newer release; upgrade Ciranda");
        }
        Ok(Found { database, version, has_schema: is("present")?, has_key: is("keyed")? })
    }

    /// Returns the version that it found.
    pub(crate) async fn migrate(&self, session: &Session) -> Result<usize, Error> {
        let (schema, newest) = (self.schema, self.migrations.len());
        // Replicas that start together take turns, and all but the first find the work done.
        session.run(&format!("BEGIN; SELECT pg_advisory_xact_lock(hashtext('{schema}'))")).await?;
        let found = self.inspect(session).await?;
        // An operator may have created the schema already, for a user who is not allowed to.
        if !found.has_schema {
            session.run(&format!("CREATE SCHEMA {schema}")).await?;
        }
        if found.version.is_none() {
            session.run("CREATE TABLE ciranda_layout AS SELECT 0 AS version").await?;
        }
        // A table that a publication covers cannot be updated without a key.
        if !found.has_key {
            session.run("ALTER TABLE ciranda_layout ADD PRIMARY KEY (version)").await?;
        }
        let version = found.version.unwrap_or(0);
        for migration in &self.migrations[version..] {
            session.run(migration).await?;
        }
        if version < newest {
            session.run(&format!("UPDATE ciranda_layout SET version = {newest}")).await?;
        }
        session.run("COMMIT").await?;
        Ok(version)
    }
}

const INSPECT: &str = "
    SELECT current_database() AS database,
           current_setting('server_encoding') = 'UTF8' AS unicode,
           count(*) > 0 AS present,
           count(relname) > 0 AS occupied,
           count(*) FILTER (WHERE relname = 'ciranda_layout') > 0 AS ours,
           count(*) FILTER (WHERE relname = 'ciranda_layout' AND relhasindex) > 0 AS keyed
    FROM pg_namespace LEFT JOIN pg_class ON relnamespace = pg_namespace.oid
    WHERE nspname = $1";
