//! The migration of the first release's log on SQLite, cut short by `kill -9`.

use std::process::Stdio;

use super::*;

/// Enough events that the migration writes to the disk long before it commits.
const PADDING: &str = r#"
    WITH RECURSIVE counter (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 8000),
         newest AS MATERIALIZED (SELECT position, recorded_at FROM events ORDER BY 1 DESC LIMIT 1)
    INSERT INTO events
    SELECT position + n, '_padding', n % 100, (n + 99) / 100, randomblob(16), randomblob(16), 1,
           recorded_at, 'Padded', 1, NULL, NULL, 'test', NULL, json_quote(hex(randomblob(1500)))
    FROM counter, newest"#;

async fn exported_events(site: &Site) -> Vec<String> {
    let path = site.scratch().join("export");
    site.run(&["export", path.to_str().unwrap()]).await.success();
    let text = fs::read_to_string(path).unwrap();
    text.lines().filter(|line| line.starts_with(r#"{"event""#)).map(String::from).collect()
}

#[tokio::test]
async fn a_kill_before_or_after_its_commit_leaves_every_event_and_the_next_start_goes_on() {
    let original = Site::new();
    copy_files(&oldest().join("data"), &original.data());
    original.sql("log.sqlite", PADDING);
    let (events, mut formats) = (exported_events(&original).await, Vec::new());
    let format = |site: &Site| fs::read_to_string(site.data().join("FORMAT")).unwrap();

    // The write-ahead log grows to about 30 MiB, so the last kill comes after the commit.
    for written_mib in [1, 12, 24, 999] {
        let site = Site::new().with(&rules(&oldest()));
        copy_files(&original.data(), &site.data());
        let mut serve = site.serve(&[]).stdout(Stdio::null()).spawn().unwrap();
        let has_got_there = || {
            let written = site.data().join("log.sqlite-wal").metadata().map_or(0, |wal| wal.len());
            written >= written_mib << 20 || format(&site) == "ciranda 2\n"
        };
        // Polled without a pause, since the whole migration takes only a moment.
        let wait = async {
            while !has_got_there() {
                tokio::task::yield_now().await;
            }
        };
        tokio::time::timeout(PATIENCE, wait).await.unwrap();
        serve.kill().await.unwrap();
        formats.push(format(&site));
        assert!(exported_events(&site).await == events);

        let shop = site.start(&[]).await;
        shop.idle().await;
        shop.stop().await;
        assert_eq!(format(&site), "ciranda 2\n");
        assert!(exported_events(&site).await == events);
        site.run(&["audit"]).await.success();
    }
    assert_eq!(formats[0], "ciranda 1\n", "no kill came during the migration");
}
