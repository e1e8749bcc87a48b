//! The commands that ask a running shop.

pub mod dead_letters;
pub mod history;
pub mod replay;
pub mod status;
