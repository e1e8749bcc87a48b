//! API keys, and what each may do.

use ciranda_kernel::{Scope, SmolStr};
use strum::VariantArray;

const NAME_CHARS_MAX: usize = 64;
/// A shorter secret is taken, with a warning.
const SECRET_CHARS_ADVISED: usize = 16;

/// A key without its secret.
#[derive(Clone)]
pub(crate) struct Key {
    pub name: SmolStr,
    scopes: u8,
}

impl Key {
    pub fn new(name: &str, scopes: &[Scope]) -> Self {
        Self { name: name.into(), scopes: bits(scopes) }
    }

    pub fn scopes(&self) -> impl Iterator<Item = Scope> {
        Scope::VARIANTS.iter().copied().filter(|scope| self.scopes & bits(&[*scope]) != 0)
    }

    pub fn holds_any(&self, scopes: &[Scope]) -> bool {
        self.scopes & (bits(scopes) | bits(&[Scope::Admin])) != 0
    }
}

fn bits(scopes: &[Scope]) -> u8 {
    scopes.iter().fold(0, |bits, scope| bits | 1 << *scope as u8)
}

/// The keys that a process accepts. It keeps only a hash of each secret.
#[derive(Clone, Default)]
pub struct Keys(Vec<(blake3::Hash, Key)>);

/// It names the key by its place, because any part of a mistyped key may be the secret.
#[derive(Debug, thiserror::Error)]
#[error("key {number} {fault}")]
pub struct BadKey {
    number: usize,
    fault: &'static str,
}

impl Keys {
    /// Each entry is `name:scope+scope:secret`. A name may have several secrets.
    pub fn parse<'a>(entries: impl IntoIterator<Item = &'a str>) -> Result<Self, BadKey> {
        let mut keys = Self::default();
        let entries = entries.into_iter().map(str::trim).filter(|entry| !entry.is_empty());
        for (number, entry) in (1..).zip(entries) {
            keys.add(entry).map_err(|fault| BadKey { number, fault })?;
        }
        Ok(keys)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Compares with every key, each in constant time.
    pub(crate) fn find(&self, secret: &[u8]) -> Option<&Key> {
        let offered = blake3::hash(secret);
        self.0.iter().fold(None, |found, (hash, key)| (*hash == offered).then_some(key).or(found))
    }

    fn add(&mut self, entry: &str) -> Result<(), &'static str> {
        let parts: Vec<_> = entry.splitn(3, ':').map(str::trim).collect();
        let [name, scopes, secret] = parts[..] else {
            return Err("must be written name:scope+scope:secret");
        };
        let in_name = |c: char| c.is_ascii_alphanumeric() || ".-_@".contains(c);
        if !(1..=NAME_CHARS_MAX).contains(&name.len()) || !name.chars().all(in_name) {
            return Err("needs a name of 1 to 64 of A-Z a-z 0-9 . _ - @");
        }
        let scopes: Vec<Scope> = (scopes.split('+').map(|scope| scope.trim().parse()))
            .collect::<Result<_, _>>()
            .map_err(|_| "has a scope that is not storefront, warehouse, support, payments, fraud, read or admin")?;
        if secret.is_empty() || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err("needs a secret of printable ASCII without spaces; commas part the keys");
        }
        if self.find(secret.as_bytes()).is_some() {
            return Err("has the same secret as an earlier key");
        }
        if secret.len() < SECRET_CHARS_ADVISED {
            tracing::warn!(key = name, "a secret is short; make one with `openssl rand -hex 24`");
        }
        self.0.push((blake3::hash(secret.as_bytes()), Key::new(name, &scopes)));
        Ok(())
    }
}
