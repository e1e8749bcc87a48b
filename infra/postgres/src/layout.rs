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
    /// For commands that only look, to which a mistyped URL must not seem an empty shop.
    Refuse,
}

impl Layout {
    pub(crate) async fn establish(&self, session: &Session, absent: IfAbsent) -> Result<(), Error> {
        self.migrate(session, absent).await.map_err(Error::harmless)
    }

    async fn migrate(&self, session: &Session, if_absent: IfAbsent) -> Result<(), Error> {
        let (schema, newest) = (self.schema, self.migrations.len());
        // Replicas that start together take turns, and all but the first find the work done.
        session.run(&format!("BEGIN; SELECT pg_advisory_xact_lock(hashtext('{schema}'))")).await?;
        let found = session.query_one(INSPECT, &[&schema]).await?;
        let database: &str = found.try_get("database")?;
        let refuse = |why: &str| Err(Error::Unusable(format!("the database {database} {why}")));
        let is = |fact| found.try_get::<_, bool>(fact);

        if !is("unicode")? {
            return refuse("is not in UTF8; create it with ENCODING 'UTF8'");
        } else if is("ours")? {
            // It has a version already.
        } else if is("occupied")? {
            return refuse(&format!("has a schema {schema} that is not Ciranda's"));
        } else if if_absent == IfAbsent::Refuse {
            return refuse(&format!("has no schema {schema}; check the URL"));
        } else {
            // An operator may have made it for a user who cannot.
            if !is("present")? {
                session.run(&format!("CREATE SCHEMA {schema}")).await?;
            }
            session.run("CREATE TABLE ciranda_layout AS SELECT 0 AS version").await?;
        }

        let sql = format!("SELECT version FROM {schema}.ciranda_layout");
        let version: i32 = session.query_one(&sql, &[]).await?.try_get(0)?;
        let Some(missing) = self.migrations.get(version as usize..) else {
            return refuse("was written by a newer release; upgrade Ciranda");
        };
        for migration in missing {
            session.run(migration).await?;
        }
        if !missing.is_empty() {
            session.run(&format!("UPDATE ciranda_layout SET version = {newest}")).await?;
        }
        session.run("COMMIT").await
    }
}

const INSPECT: &str = "
    SELECT current_database() AS database,
           current_setting('server_encoding') = 'UTF8' AS unicode,
           count(*) > 0 AS present,
           count(relname) > 0 AS occupied,
           count(*) FILTER (WHERE relname = 'ciranda_layout') > 0 AS ours
    FROM pg_namespace LEFT JOIN pg_class ON relnamespace = pg_namespace.oid
    WHERE nspname = $1";
