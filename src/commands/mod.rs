//! The commands that are not a server. Some ask a running shop, and some open its log themselves.

pub mod audit;
pub mod backup;
pub mod dead_letters;
pub mod history;
pub mod import;
pub mod replay;
pub mod simulate;
pub mod status;
