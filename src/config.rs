//! Where settings come from. A *setting* is any flag that has a `CIRANDA_*` variable. The file's
//! values become the flags' defaults, so clap applies the precedence and the checks to all alike.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command};
use toml::{Table, Value};

type Defaults = BTreeMap<String, Vec<String>>;

const PREFIX: &str = "CIRANDA_";
/// The one setting that only the file has. Its tables reach a hidden flag, as TOML.
const WEBHOOKS: &str = "webhooks";

pub fn parse(mut command: Command) -> Result<ArgMatches> {
    let lenient = without_empty_variables(command.clone()).ignore_errors(true);
    let first_look = lenient.try_get_matches().unwrap_or_default();
    // The demo ignores the settings file and the check of variables, so it cannot open a real shop.
    if first_look.subcommand_name().is_some_and(|name| name != "demo") {
        check_variables(&command)?;
        if let Some(path) = first_look.get_one::<PathBuf>("config") {
            let defaults =
                read(path, &command).with_context(|| format!("cannot use {}", path.display()))?;
            command = with_defaults(command, &defaults);
        }
    }
    // For these commands a typed `--data` overrides a log from the environment or the file.
    if let Some((name @ ("audit" | "export" | "restore"), given)) = first_look.subcommand()
        && given.value_source("data") == Some(ValueSource::CommandLine)
    {
        let in_folder = |log: Arg| log.env(None).default_value("sqlite");
        command = command.mut_subcommand(name, |command| command.mut_arg("log", in_folder));
    }
    Ok(without_empty_variables(command).get_matches())
}

/// Container tools set a variable to nothing where they mean to leave it out.
fn without_empty_variables(command: Command) -> Command {
    let is_empty =
        |arg: &Arg| arg.get_env().and_then(std::env::var_os).is_some_and(|value| value.is_empty());
    command
        .mut_args(|arg| if is_empty(&arg) { arg.env(None) } else { arg })
        .mut_subcommands(without_empty_variables)
}

fn check_variables(command: &Command) -> Result<()> {
    let known: Vec<_> =
        settings(command).iter().filter_map(|arg| arg.get_env()?.to_str()).collect();
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy();
        // Kubernetes announces each service whose name starts with `ciranda` in such variables.
        let is_a_link = name.contains("_SERVICE_")
            || name.contains("_PORT_")
            || value.as_encoded_bytes().starts_with(b"tcp://");
        if name.starts_with(PREFIX) && !name.starts_with("CIRANDA_TEST_") && !is_a_link {
            require_setting(&name, &known)?;
        }
    }
    Ok(())
}

fn require_setting(name: &str, known: &[&str]) -> Result<()> {
    require_known(name, known, "setting", "`ciranda serve --help`")
}

/// Refuses a name that is not among the `known` of its kind, and suggests the nearest.
pub fn require_known(name: &str, known: &[&str], kind: &str, list: &str) -> Result<()> {
    let nearest = known.iter().map(|known| (strsim::damerau_levenshtein(name, known), known)).min();
    match nearest {
        Some((0, _)) => Ok(()),
        Some((..=3, near)) => bail!("there is no {kind} called `{name}`; did you mean `{near}`?"),
        _ => bail!("there is no {kind} called `{name}`; {list} lists them"),
    }
}

/// Settings made from these flags alone, whatever the environment holds.
pub fn from_flags<A: Args>(flags: &[&str]) -> Result<A> {
    let command = A::augment_args(Command::new("ciranda").no_binary_name(true));
    Ok(A::from_arg_matches(&command.mut_args(|arg| arg.env(None)).try_get_matches_from(flags)?)?)
}

fn read(path: &Path, command: &Command) -> Result<Defaults> {
    let text = std::fs::read_to_string(path)?;
    // The parser's own report quotes the line, which may hold a secret.
    let table = text.parse::<Table>().map_err(|error| {
        let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
        anyhow::anyhow!("line {line}: {}", error.message())
    })?;
    let mut defaults = Defaults::new();
    let known: Vec<_> = settings(command).into_iter().filter_map(Arg::get_long).collect();
    for (key, value) in table {
        let name = key.replace('_', "-");
        if name == WEBHOOKS {
            let tables = value
                .as_array()
                .and_then(|all| all.iter().map(|it| Some(it.as_table()?.to_string())).collect());
            defaults.insert(name, tables.context("start each endpoint with `[[webhooks]]`")?);
            continue;
        }
        require_setting(&name, &known)?;
        let values = if let Value::Array(values) = value { values } else { vec![value] };
        let texts = values.into_iter().map(|value| match value {
            Value::String(text) => Ok(text),
            Value::Array(_) | Value::Table(_) => {
                bail!("`{key}` must be written as its flag is, or as a list of those")
            }
            other => Ok(other.to_string()),
        });
        defaults.insert(name, texts.collect::<Result<_>>()?);
    }
    Ok(defaults)
}

fn settings(command: &Command) -> Vec<&Arg> {
    let own = command.get_arguments().filter(|arg| arg.get_env().is_some());
    own.chain(command.get_subcommands().flat_map(settings)).collect()
}

fn with_defaults(command: Command, defaults: &Defaults) -> Command {
    command
        .mut_args(|arg| {
            let is_setting = arg.get_env().is_some() || arg.get_id() == WEBHOOKS;
            match arg.get_long().filter(|_| is_setting).and_then(|name| defaults.get(name)) {
                Some(values) => arg.default_values(values).hide_default_value(true),
                None => arg,
            }
        })
        .mut_subcommands(|subcommand| with_defaults(subcommand, defaults))
}
