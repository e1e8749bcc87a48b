//! The settings file's `[[webhooks]]`: several endpoints, each with a backlog of its own.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use ciranda_kernel::{Catalog, StreamName};
use ciranda_reactors::webhooks::Receiver;
use toml::{Table, Value};

use crate::config::require_known;

const ENDPOINTS_MAX: usize = 32;
const NAME_CHARS_MAX: usize = 32;

/// Each text is one table, in TOML.
pub fn receivers(tables: &[String], catalog: &Catalog) -> Result<Vec<Receiver>> {
    ensure!(tables.len() <= ENDPOINTS_MAX, "a shop may have {ENDPOINTS_MAX} [[webhooks]]");
    let (mut receivers, mut names) = (Vec::new(), BTreeSet::new());
    for (number, text) in (1..).zip(tables) {
        // It is named by its place, because any of its values may be a misplaced secret.
        let receiver =
            receiver(text, catalog).with_context(|| format!("[[webhooks]] number {number}"))?;
        ensure!(
            names.insert(receiver.subscriber.clone()),
            "[[webhooks]] number {number} has the name of an earlier one"
        );
        receivers.push(receiver);
    }
    Ok(receivers)
}

fn receiver(text: &str, catalog: &Catalog) -> Result<Receiver> {
    let table: Table = text.parse().ok().context("it is not a table")?;
    if let Some(key) =
        table.keys().find(|key| !["name", "url", "secret", "types"].contains(&key.as_str()))
    {
        bail!("it has `{key}`, and takes only name, url, secret and types");
    }
    let text = |key| {
        table
            .get(key)
            .and_then(Value::as_str)
            .with_context(|| format!("it needs `{key}`, in quotes"))
    };
    let (name, in_name) = (text("name")?, |c: char| c.is_ascii_alphanumeric() || "-_".contains(c));
    ensure!(
        (1..=NAME_CHARS_MAX).contains(&name.len()) && name.chars().all(in_name),
        "its name must be 1 to {NAME_CHARS_MAX} of A-Z a-z 0-9 - _"
    );
    let types = table.get("types").map(|types| public_types(types, catalog)).transpose()?;
    Ok(Receiver::new(text("url")?, text("secret")?)?.named(name, types))
}

fn public_types(types: &Value, catalog: &Catalog) -> Result<BTreeSet<String>> {
    let names = types.as_array().and_then(|all| all.iter().map(Value::as_str).collect());
    let names: Vec<_> = names.filter(|names: &Vec<_>| !names.is_empty()).context(
        "`types` must be a list such as [\"OrderPaid\"]; leave it out to send every event",
    )?;
    let public = catalog.kinds().filter(|(category, _)| StreamName::new(category, "").is_public());
    let known: Vec<_> = public.map(|(_, kind)| kind).collect();
    for name in &names {
        require_known(name, &known, "type of event", "/asyncapi.json")?;
    }
    Ok(names.into_iter().map(String::from).collect())
}
