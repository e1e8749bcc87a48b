//! Tests of the services together. Each service's own are beside it.

mod after_sale;
mod boundaries;
mod cards;
mod edits;
pub mod events;
mod golden;
mod history;
mod limits;
mod money;
mod saga;
mod shop;
mod stock;
mod tax;
mod tax_properties;
mod template;
mod tenders;
