//! Every event that one service may learn from another, by the kind of stream that holds it.
//!
//! Events are stored for good, so they are a contract: a field can be added, and nothing changed.
//! Each module also offers its events by their bare names, so a service imports it whole.

/// Names a kind of stream, for `event.read::<Payment>()`. The name holds no state.
macro_rules! stream {
    ($name:ident, $category:literal, $event:ty) => {
        #[doc = concat!("Names the `", $category, "-` streams.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct $name;

        impl ciranda_kernel::Aggregate for $name {
            const CATEGORY: &str = $category;
            type Event = $event;

            fn evolve(&mut self, _: &$event) {}
        }
    };
}

pub mod intent;
pub mod invoice;
pub mod notification;
pub mod order;
pub mod payment;
pub mod private;
pub mod reservation;
pub mod screening;
pub mod shipment;
pub mod stock;
