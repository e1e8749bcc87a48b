//! The whole-product tests include this file too.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

/// Runs one of the programs in `scripts/kurrentdb`.
pub fn python(program: &str) -> Command {
    let python = std::env::var("CIRANDA_TEST_PYTHON").expect("CIRANDA_TEST_PYTHON is not set");
    let mut command = Command::new(python);
    command.args(["-m", program]);
    command
}

/// A running stand-in for KurrentDB. Its script lists what it can be told.
pub struct Double {
    process: Child,
    answers: BufReader<ChildStdout>,
    pub port: String,
}

impl Double {
    pub fn start(arguments: &[&str]) -> Self {
        let mut command = python("double");
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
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
