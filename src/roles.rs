use ciranda_reactors::SagaService;
use strum::{IntoStaticStr, VariantArray};

/// A part of the shop that a process can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    CommandApi,
    QueryApi,
    Projector,
    Relay,
    Order,
    Inventory,
    Fraud,
    Payment,
    Shipping,
    Invoice,
    Notification,
    Webhooks,
}

impl Role {
    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::VARIANTS.iter().map(Into::into)
    }

    pub fn saga_service(self) -> Option<SagaService> {
        match self {
            Self::Order => Some(SagaService::Order),
            Self::Inventory => Some(SagaService::Inventory),
            Self::Fraud => Some(SagaService::Fraud),
            Self::Payment => Some(SagaService::Payment),
            Self::Shipping => Some(SagaService::Shipping),
            Self::Invoice => Some(SagaService::Invoice),
            Self::CommandApi | Self::QueryApi | Self::Projector => None,
            Self::Relay | Self::Notification | Self::Webhooks => None,
        }
    }
}
