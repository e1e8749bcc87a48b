//! Wires each of the domain's services to the runtime, and makes the calls to the outside world.

pub mod gateway;
mod saga;

pub use saga::{Rules, Saga, SagaService};
