//! The parts that a process can run, besides the services. A service's role is its name.

pub const COMMAND_API: &str = "command-api";
pub const QUERY_API: &str = "query-api";
pub const PROJECTOR: &str = ciranda_projector::NAME;
pub const RELAY: &str = ciranda_runtime::progress::RELAY;
pub const WEBHOOKS: &str = ciranda_reactors::webhooks::SUBSCRIBER;

pub const ALL: [&str; 5] = [COMMAND_API, QUERY_API, PROJECTOR, RELAY, WEBHOOKS];
