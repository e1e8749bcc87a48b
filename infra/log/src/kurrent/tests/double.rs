use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/kurrentdb/double.py");

/// A running stand-in for KurrentDB. Its script lists what it can be told.
pub struct Double {
    process: Child,
    answers: BufReader<ChildStdout>,
    pub port: String,
}

impl Double {
    pub fn start(arguments: &[&str]) -> Self {
        let python = std::env::var("CIRANDA_TEST_PYTHON").expect("CIRANDA_TEST_PYTHON is not set");
        let mut command = Command::new(python);
        command.arg(SCRIPT).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut double = Self { process, answers, port: String::new() };
        double.port = double.answer();
        double
    }

    pub fn url(&self) -> String {
        format!("kurrentdb://127.0.0.1:{}?tls=false&discoveryInterval=10", self.port)
    }

    pub fn tell(&mut self, command: &str) -> String {
        writeln!(self.process.stdin.as_mut().unwrap(), "{command}").unwrap();
        self.answer()
    }

    fn answer(&mut self) -> String {
        let mut line = String::new();
        assert_ne!(self.answers.read_line(&mut line).unwrap(), 0, "the double has stopped");
        line.trim().into()
    }
}

impl Drop for Double {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
