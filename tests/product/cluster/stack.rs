//! `scripts/stack`, for Kafka's own tools and for servers that a test means to kill.

use std::process::Stdio;

use tempfile::TempDir;
use tokio::process::Command;

use crate::shop::run;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/stack");

/// The servers that all tests share, or one test's own.
pub struct Stack(Option<TempDir>);

impl Stack {
    pub const SHARED: Self = Self(None);

    /// Starts `postgres` or `kafka` for one test alone. It ends when this is dropped.
    pub async fn own(server: &str) -> Self {
        let stack = Self(Some(tempfile::tempdir().unwrap()));
        stack.call(&["up", server]).await;
        stack
    }

    pub async fn call(&self, args: &[&str]) -> String {
        run(Command::from(self.command(args)).stdin(Stdio::null())).await.success()
    }

    /// The value that `scripts/stack env` gives a variable.
    pub async fn setting(&self, name: &str) -> String {
        let (exports, start) = (self.call(&["env"]).await, format!("export {name}="));
        exports.lines().find_map(|l| l.strip_prefix(&start)).unwrap().trim_matches('\'').into()
    }

    /// Writes lines of `NAME:VALUE|…`, key and value, with tabs between, with the Java producer.
    pub async fn produce(&self, topic: &str, lines: &[String]) {
        let input = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&input, lines.join("\n") + "\n").unwrap();
        let mut producer = self.command(&["kafka", "console-producer", "--topic", topic]);
        for property in ["parse.headers=true", "parse.key=true", "headers.separator=\\|"] {
            producer.args(["--property", property]);
        }
        run(Command::from(producer).stdin(input.reopen().unwrap())).await.success();
    }

    /// Reads records from offset zero with the Java consumer: lines as [`Self::produce`] takes
    /// them, each after `Partition:N` and a tab.
    pub async fn consume(&self, topic: &str, count: usize) -> Vec<String> {
        let count = count.to_string();
        let mut args = vec!["kafka", "console-consumer", "--topic", topic, "--from-beginning"];
        args.extend(["--max-messages", &count, "--timeout-ms", "60000"]);
        for property in
            ["print.partition=true", "print.headers=true", "print.key=true", "headers.separator=|"]
        {
            args.extend(["--property", property]);
        }
        self.call(&args).await.lines().map(String::from).collect()
    }

    fn command(&self, args: &[&str]) -> std::process::Command {
        let mut command = std::process::Command::new(SCRIPT);
        if let Some(folder) = &self.0 {
            command.env("STACK_DIR", folder.path());
            command.env_remove("STACK_POSTGRES_PORT").env_remove("STACK_KAFKA_PORT");
        }
        command.args(args);
        command
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        if self.0.is_some() {
            let _ = self.command(&["down"]).output();
        }
    }
}
