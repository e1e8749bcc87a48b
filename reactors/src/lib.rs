//! Wires each of the domain's services to the runtime, and makes the calls to the outside world.

pub mod gateway;
mod http;
pub mod mail;
mod probe;
mod saga;
pub mod webhooks;

pub use saga::{Rules, Saga, SagaService};

/// A setting that cannot be used. The message never quotes a secret, or a URL that may hold one.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadSetting(String);
