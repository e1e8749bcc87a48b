use std::sync::Arc;

use ciranda_domain::fraud::FraudService;
use ciranda_domain::inventory::InventoryService;
use ciranda_domain::invoice::InvoiceService;
use ciranda_domain::order::OrderService;
use ciranda_domain::payment::PaymentService;
use ciranda_domain::shipping::ShippingService;
use ciranda_runtime::{Desk, Runtime, Subscription};
use strum::VariantArray;

use crate::gateway::{self, Gateway};

/// The services that every order passes through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum SagaService {
    Order,
    Inventory,
    Fraud,
    Payment,
    Shipping,
    Invoice,
}

/// The services that a shop's settings shape.
#[derive(Clone, Debug)]
pub struct Rules {
    pub fraud: FraudService,
    pub payment: PaymentService,
    pub invoice: InvoiceService,
}

/// One desk for each service. Commands from HTTP and reactions to events share them.
#[derive(Clone)]
pub struct Saga {
    runtime: Runtime,
    pub order: Desk<OrderService>,
    pub inventory: Desk<InventoryService>,
    pub fraud: Desk<FraudService>,
    pub payment: Desk<PaymentService>,
    pub shipping: Desk<ShippingService>,
    invoice: Desk<InvoiceService>,
}

impl Saga {
    /// The subscribers that every shop has, and so must wait for even if they have never run.
    pub const SUBSCRIBERS: [&str; 9] = [
        "order",
        "inventory",
        "fraud",
        "fraud-deadlines",
        "payment",
        "payment-deadlines",
        gateway::SUBSCRIBER,
        "shipping",
        "invoice",
    ];

    pub fn new(runtime: &Runtime, rules: Rules) -> Self {
        Self {
            runtime: runtime.clone(),
            order: runtime.desk(OrderService),
            inventory: runtime.desk(InventoryService),
            fraud: runtime.desk(rules.fraud),
            payment: runtime.desk(rules.payment),
            shipping: runtime.desk(ShippingService),
            invoice: runtime.desk(rules.invoice),
        }
    }

    /// Starts firing a service's deadlines, and returns the subscriptions to feed for it.
    pub fn start(&self, service: SagaService, gateway: &Arc<dyn Gateway>) -> Vec<Subscription> {
        match service {
            SagaService::Order => vec![self.order.reactions()],
            SagaService::Inventory => vec![self.inventory.reactions()],
            SagaService::Fraud => vec![self.fraud.reactions(), self.runtime.deadlines(&self.fraud)],
            SagaService::Payment => vec![
                self.payment.reactions(),
                self.runtime.deadlines(&self.payment),
                gateway::subscription(&self.payment, gateway),
            ],
            SagaService::Shipping => vec![self.shipping.reactions()],
            SagaService::Invoice => vec![self.invoice.reactions()],
        }
    }
}
