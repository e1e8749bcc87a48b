//! The shop's effects: its calls to the payment gateway, the mail server and webhook receivers.

pub mod gateway;
mod http;
pub mod mail;
mod probe;
mod services;
pub mod webhooks;

pub use services::services;

/// A setting that cannot be used. The message never quotes a secret, or a URL that may hold one.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadSetting(String);
