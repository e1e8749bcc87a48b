//! The services. Each reads in one order: events, state, reactions, commands, refusals, decide, and
//! then the `Service` that declares it and joins those parts. Its tests are beside it.
//!
//! A service's state is private to its module, so no other can name it:
//!
//! ```compile_fail,E0603
//! use ciranda_domain::services::shipping::State;
//! ```

// A reaction or a fold names the events that it ignores, so that a new event forces a choice.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use std::sync::Arc;

use ciranda_kernel::{Catalog, Registry};

use crate::rules::Rules;

macro_rules! services {
    ($($module:ident,)*) => {
        $(pub mod $module;)*

        /// Hands over each of the shop's services, in the order that an order meets them.
        pub fn register(rules: &Rules, registry: &mut impl Registry) {
            $(registry.add(Arc::new($module::service(rules)));)*
        }
    };
}

services! {
    order,
    inventory,
    fraud,
    payment,
    shipping,
    invoice,
    notification,
}

/// Every service and event of the shop.
pub fn catalog() -> Catalog {
    let mut catalog = Catalog::default();
    register(&Rules::default(), &mut catalog);
    catalog
}
