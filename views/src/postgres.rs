//! Views in PostgreSQL, in the log's database or another. Every write is flushed, because the
//! server can crash while Ciranda keeps running, and queries must not see the views go backwards.

use std::sync::Arc;

use async_trait::async_trait;
use ciranda_batcher::Batcher;
use ciranda_postgres::{Database, Error, IfAbsent, Layout, Parameters, Text};
use tokio_postgres::Row;

use crate::{Action, Changes, Keyspace, LIVE, Scan, ViewError, ViewStore};

const LAYOUT: Layout = Layout { schema: "ciranda_views", migrations: &[SCHEMA, MANIFEST_KEY] };

const SCHEMA: &str = "
    CREATE TABLE manifest (revision bigint NOT NULL, json text NOT NULL);
    INSERT INTO manifest VALUES (0, '');

    -- Returns a row if the revision was ours to follow.
    CREATE FUNCTION reshape(follows bigint, next_json text, statements text) RETURNS SETOF bigint
    -- Readers queue behind us while we wait for a table, such as one that is being backed up.
    LANGUAGE plpgsql SET lock_timeout = '1s' AS $$ BEGIN
        UPDATE manifest SET revision = revision + 1, json = next_json WHERE revision = follows;
        IF FOUND THEN
            EXECUTE statements;
            RETURN NEXT follows + 1;
        END IF;
    END $$;";

/// A table that a publication covers cannot be updated without a key. This key never changes, so
/// a write does not touch its index. A key that an operator added as a workaround is dropped first.
const MANIFEST_KEY: &str = "
    ALTER TABLE manifest DROP CONSTRAINT IF EXISTS manifest_pkey,
        ADD only_row boolean PRIMARY KEY DEFAULT true";

/// Pages keep free space so that an update stays on its page. Only large documents are compressed.
const TABLE: &str = r#"(key text COLLATE "C" PRIMARY KEY, value text NOT NULL)
    WITH (fillfactor = 80, toast_tuple_target = 8160)"#;

pub struct PostgresViews {
    tables: Arc<Tables>,
    /// Most queries ask for one live document, and those that come together share a round trip.
    live_documents: Batcher<String, Result<Option<String>, ViewError>>,
}

struct Tables(Database);

impl PostgresViews {
    /// Opens the views in the database that `url` names, creating their schema if need be.
    pub async fn open(url: &str) -> Result<Self, ViewError> {
        let database = Database::open(url, &LAYOUT, IfAbsent::Create).await;
        Ok(Self::new(database.map_err(unavailable)?))
    }

    /// Opens the views read-only, without migrating them. `None` if there are no views.
    pub async fn open_existing(url: &str) -> Result<Option<Self>, ViewError> {
        Ok(Database::open_existing(url, &LAYOUT).await.map_err(unavailable)?.map(Self::new))
    }

    fn new(database: Database) -> Self {
        let tables = Arc::new(Tables(database));
        let shared = tables.clone();
        let live_documents = Batcher::start(move |keys: Vec<String>| {
            let tables = shared.clone();
            async move {
                match tables.documents(LIVE, &keys).await {
                    Ok(found) => found.into_iter().map(Ok).collect(),
                    Err(error) => vec![Err(error); keys.len()],
                }
            }
        });
        Self { tables, live_documents }
    }
}

impl Tables {
    async fn documents(
        &self,
        set: &str,
        keys: &[String],
    ) -> Result<Vec<Option<String>>, ViewError> {
        let sql = format!(
            "SELECT (SELECT value FROM {} WHERE key = asked.key)
             FROM unnest($1::text[]) WITH ORDINALITY asked (key, n) ORDER BY n",
            Keyspace::Documents.table(set)
        );
        let keys: Vec<_> = keys.iter().map(|key| Text::from(key.as_str())).collect();
        let entry = |row: &Row| Ok(row.try_get::<_, Option<Text>>(0)?.map(|text| text.0.into()));
        self.read(set, &sql, &[&keys], entry).await
    }

    async fn read<T>(
        &self,
        set: &str,
        sql: &str,
        parameters: Parameters<'_>,
        entry: impl Fn(&Row) -> Result<T, tokio_postgres::Error>,
    ) -> Result<Vec<T>, ViewError> {
        let rows = self.0.read(sql, parameters).await.map_err(|error| failure(set, error))?;
        rows.iter().map(entry).collect::<Result<_, _>>().map_err(|_| ViewError::Damaged(set.into()))
    }

    /// One statement, which changes nothing unless the manifest is still at `revision`.
    async fn apply(
        &self,
        (revision, manifest): (i64, Text<'_>),
        set: &str,
        changes: &Changes,
    ) -> Result<Vec<Row>, Error> {
        let change = |keyspace: Keyspace, name: &str, first: u8| {
            let (table, keys, values, gone) = (keyspace.table(set), first, first + 1, first + 2);
            format!(
                "put_{name} AS (
                    INSERT INTO {table} SELECT * FROM unnest(${keys}::text[], ${values}::text[])
                    WHERE EXISTS (TABLE claim)
                    ON CONFLICT (key) DO UPDATE SET value = excluded.value
                ), delete_{name} AS (
                    DELETE FROM {table} WHERE key = ANY (${gone}) AND EXISTS (TABLE claim)
                )"
            )
        };
        let sql = format!(
            "WITH claim AS (
                UPDATE manifest SET revision = revision + 1, json = $2 WHERE revision = $1
                RETURNING revision
            ), {}, {} TABLE claim",
            change(Keyspace::Documents, "documents", 3),
            change(Keyspace::Index, "index", 6),
        );
        let [documents, index] = Keyspace::BOTH.map(|keyspace| {
            let (mut keys, mut values, mut gone) = (Vec::new(), Vec::new(), Vec::new());
            for (key, value) in changes.sorted(keyspace) {
                let list = if value.is_some() { &mut keys } else { &mut gone };
                list.push(Text::from(key));
                values.extend(value.map(Text::from));
            }
            (keys, values, gone)
        });
        let parameters: Parameters = &[
            &revision,
            &manifest,
            &documents.0,
            &documents.1,
            &documents.2,
            &index.0,
            &index.1,
            &index.2,
        ];
        self.0.write(&sql, parameters).await
    }

    async fn reshape(
        &self,
        (revision, manifest): (i64, Text<'_>),
        statements: &str,
    ) -> Result<Vec<Row>, Error> {
        self.0.write("SELECT FROM reshape($1, $2, $3)", &[&revision, &manifest, &statements]).await
    }
}

#[async_trait]
impl ViewStore for PostgresViews {
    fn awaits_migration(&self) -> bool {
        self.tables.0.version().is_old()
    }

    async fn manifest(&self) -> Result<(u64, String), ViewError> {
        let entry = |row: &Row| Ok((row.try_get::<_, i64>(0)?.cast_unsigned(), text(row, 1)?));
        let sql = "SELECT revision, json FROM manifest";
        let mut found = self.tables.read("manifest", sql, &[], entry).await?;
        found.pop().ok_or_else(|| ViewError::Damaged("manifest".into()))
    }

    async fn documents(
        &self,
        set: &str,
        keys: &[String],
    ) -> Result<Vec<Option<String>>, ViewError> {
        match (set, keys) {
            (LIVE, [key]) => {
                let stopped = || ViewError::Unavailable("the reader has stopped".into());
                Ok(vec![self.live_documents.ask(key.clone()).await.ok_or_else(stopped)??])
            }
            _ => self.tables.documents(set, keys).await,
        }
    }

    async fn scan(&self, set: &str, scan: &Scan) -> Result<Vec<(String, String)>, ViewError> {
        let sql = format!(
            "SELECT key, value FROM {} WHERE key >= $1 AND key < $2 ORDER BY key {} LIMIT $3",
            scan.keyspace.table(set),
            if scan.descending { "DESC" } else { "ASC" }
        );
        let (from, until) = (Text::from(scan.from.as_str()), Text::from(scan.until.as_str()));
        let limit = i64::try_from(scan.limit).unwrap_or(i64::MAX);
        let entry = |row: &Row| Ok((text(row, 0)?, text(row, 1)?));
        self.tables.read(set, &sql, &[&from, &until, &limit], entry).await
    }

    async fn write(
        &self,
        revision: u64,
        manifest: String,
        action: Action,
    ) -> Result<(), ViewError> {
        let claim = (revision.cast_signed(), Text::from(manifest.as_str()));
        let drop = |set: &str| format!("DROP TABLE IF EXISTS {set}_documents, {set}_index;");
        let (set, claimed) = match &action {
            Action::Apply(set, changes) => {
                (set.as_str(), self.tables.apply(claim, set, changes).await)
            }
            Action::None => ("manifest", self.tables.reshape(claim, "SELECT").await),
            Action::Drop(set) => (set.as_str(), self.tables.reshape(claim, &drop(set)).await),
            Action::Create(set) => {
                let statements = format!(
                    "{} CREATE TABLE {set}_documents {TABLE}; CREATE TABLE {set}_index {TABLE}",
                    drop(set)
                );
                (set.as_str(), self.tables.reshape(claim, &statements).await)
            }
            Action::Rename { from, to } => {
                let statements = format!(
                    "{} ALTER TABLE {from}_documents RENAME TO {to}_documents;
                        ALTER TABLE {from}_index RENAME TO {to}_index",
                    drop(to)
                );
                (from.as_str(), self.tables.reshape(claim, &statements).await)
            }
        };
        match claimed {
            Ok(rows) if rows.is_empty() => Err(ViewError::Superseded),
            Ok(_) => Ok(()),
            // Tables are looked up before the revision is checked, and a newer leader may have
            // renamed or dropped this one.
            Err(Error::NoSuchTable(_)) if self.manifest().await?.0 != revision => {
                Err(ViewError::Superseded)
            }
            // If a write that went unanswered has landed, the next is refused as superseded.
            Err(error) => Err(failure(set, error)),
        }
    }
}

fn text(row: &Row, column: usize) -> Result<String, tokio_postgres::Error> {
    row.try_get(column).map(|Text(text)| text.into_owned())
}

fn failure(set: &str, error: Error) -> ViewError {
    match error {
        Error::NoSuchTable(_) => ViewError::NoSuchSet(set.into()),
        Error::Damaged(cause) => ViewError::Corrupt(cause),
        other => unavailable(other),
    }
}

fn unavailable(error: Error) -> ViewError {
    ViewError::Unavailable(error.to_string())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use ciranda_postgres::Scratch;

    use super::*;
    use crate::conformance::{Subject, conforms};

    conforms!(
        #[ignore = "needs PostgreSQL"]
        conformance,
        {
            let scratch = Scratch::create().await;
            (Arc::new(PostgresViews::open(&scratch.url()).await.unwrap()), Box::new(scratch))
        }
    );

    fn put(set: &str, value: &str) -> Action {
        Action::Apply(set.into(), Changes::from_iter([(Keyspace::Documents, "k", Some(value))]))
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn of_two_processes_that_write_at_once_one_is_refused() {
        let scratch = Scratch::create().await;
        let url = scratch.url();
        let (a, b) =
            tokio::try_join!(PostgresViews::open(&url), PostgresViews::open(&url)).unwrap();
        a.write(0, String::new(), Action::Create("next".into())).await.unwrap();
        for revision in 1..50 {
            let outcomes = tokio::join!(
                a.write(revision, "a".into(), put("next", "a")),
                b.write(revision, "b".into(), put("next", "b"))
            );
            let winner = match outcomes {
                (Ok(()), Err(ViewError::Superseded)) => "a",
                (Err(ViewError::Superseded), Ok(())) => "b",
                other => panic!("{other:?}"),
            };
            assert_eq!(a.manifest().await, Ok((revision + 1, winner.into())));
            assert_eq!(b.documents("next", &["k".into()]).await, Ok(vec![Some(winner.into())]));
        }
        let swap = Action::Rename { from: "next".into(), to: "live".into() };
        a.write(50, String::new(), swap).await.unwrap();
        assert_eq!(b.write(50, String::new(), put("next", "b")).await, Err(ViewError::Superseded));
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn looking_finds_no_views_or_reads_older_ones_as_they_are() {
        let scratch = Scratch::create().await;
        let url = scratch.url();
        assert!(PostgresViews::open_existing(&url).await.unwrap().is_none());
        let older = Layout { migrations: &[SCHEMA], ..LAYOUT };
        let older =
            PostgresViews::new(Database::open(&url, &older, IfAbsent::Create).await.unwrap());
        older.write(0, "kept".into(), Action::None).await.unwrap();

        let views = PostgresViews::open_existing(&url).await.unwrap().unwrap();
        assert!(views.awaits_migration());
        assert!(views.write(1, String::new(), Action::None).await.is_err());
        assert_eq!(views.manifest().await, Ok((1, "kept".into())));
    }

    #[tokio::test]
    #[ignore = "needs PostgreSQL"]
    async fn a_swap_gives_way_to_a_backup_and_changes_nothing() {
        let scratch = Scratch::create().await;
        let views = PostgresViews::open(&scratch.url()).await.unwrap();
        views.write(0, String::new(), Action::Create("live".into())).await.unwrap();
        views.write(1, String::new(), put("live", "old")).await.unwrap();
        views.write(2, String::new(), Action::Create("next".into())).await.unwrap();
        let backup = scratch.session().await;
        backup.run("BEGIN; TABLE ciranda_views.live_documents").await.unwrap();

        let swap = || Action::Rename { from: "next".into(), to: "live".into() };
        let blocked = views.write(3, String::new(), swap()).await;
        assert!(matches!(blocked, Err(ViewError::Unavailable(_))), "{blocked:?}");
        assert_eq!(views.documents("live", &["k".into()]).await, Ok(vec![Some("old".into())]));
        backup.run("COMMIT").await.unwrap();
        views.write(3, String::new(), swap()).await.unwrap();
        assert_eq!(views.documents("live", &["k".into()]).await, Ok(vec![None]));
    }
}
