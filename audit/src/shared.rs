//! What orders share: the SKUs and the number series.

use std::collections::BTreeMap;

use ciranda_kernel::Recorded;

use crate::facts::{self, InvoiceFact, NumberingFact, StockFact, Sum};
use crate::order::Order;
use crate::report::{Findings, Report, Rule};

#[derive(Default)]
pub struct Shared {
    skus: BTreeMap<String, Sku>,
    series: BTreeMap<String, Series>,
}

#[derive(Default)]
struct Sku {
    version: u64,
    on_hand: Sum,
    /// What the SKU's own stream says went to orders, and what the orders' streams say.
    by_ledger: Flow,
    by_orders: Flow,
}

#[derive(Default)]
struct Flow {
    held: Sum,
    dispatched: Sum,
    restocked: Sum,
}

#[derive(Default)]
struct Series {
    taken: u64,
    issued: u64,
}

impl Shared {
    pub fn take(&mut self, event: &Recorded, report: &mut Report) {
        match event.stream.parts() {
            ("stock", sku) => {
                let totals = self.skus.entry(sku.into()).or_default();
                totals.post(event, &mut report.about("sku", sku));
            }
            ("numbering", name) => {
                let mut found = report.about("series", name);
                let series = self.series.entry(name.into()).or_default();
                match facts::read(event) {
                    Ok(NumberingFact::NumberTaken { number }) => {
                        found.next(&mut series.taken, number, Rule::Invoices, "number");
                    }
                    Err(unreadable) => found.fault(Rule::History, unreadable),
                }
            }
            // An unreadable invoice event is reported when its order is checked.
            ("invoice", _) => {
                if let Ok(
                    InvoiceFact::InvoiceIssued { invoice: document, .. }
                    | InvoiceFact::CreditNoteIssued { credit_note: document, .. },
                ) = facts::read(event)
                {
                    let series = self.series.entry(document.series.clone()).or_default();
                    let mut found = report.about("series", &document.series);
                    found.next(&mut series.issued, document.number, Rule::Invoices, "document");
                }
            }
            _ => {}
        }
    }

    pub fn count(&mut self, order: &Order) {
        let mut add = |basket: &BTreeMap<String, Sum>, to: fn(&mut Flow) -> &mut Sum| {
            for (sku, quantity) in basket {
                *to(&mut self.skus.entry(sku.clone()).or_default().by_orders) += quantity;
            }
        };
        add(&order.stock.held, |flow| &mut flow.held);
        add(&order.stock.dispatched, |flow| &mut flow.dispatched);
        add(&order.stock.restocked, |flow| &mut flow.restocked);
    }

    pub fn close(self, report: &mut Report) {
        report.skus = self.skus.len() as u64;
        for (sku, Sku { by_ledger, by_orders, .. }) in &self.skus {
            for (what, ledger, orders) in [
                ("reserved", by_ledger.held, by_orders.held),
                ("dispatched", by_ledger.dispatched, by_orders.dispatched),
                ("restocked", by_ledger.restocked, by_orders.restocked),
            ] {
                let message = format_args!("{ledger} are {what}, and orders account for {orders}");
                report.about("sku", sku).require(ledger == orders, Rule::Stock, message);
            }
        }
        for (name, Series { taken, issued }) in &self.series {
            let message = format_args!("{taken} numbers were taken, and {issued} were used");
            report.about("series", name).require(taken == issued, Rule::Invoices, message);
        }
    }
}

impl Sku {
    fn post(&mut self, event: &Recorded, found: &mut Findings<'_>) {
        use StockFact::*;
        found.next(&mut self.version, event.version, Rule::History, "version");
        let fact = match facts::read(event) {
            Ok(fact) => fact,
            Err(unreadable) => return found.fault(Rule::History, unreadable),
        };
        let (StockReceived(stated)
        | StockCounted(stated)
        | UnitsHeld(stated)
        | UnitsReleased(stated)
        | UnitsDispatched(stated)
        | UnitsRestocked(stated)) = fact;
        let (quantity, flow, at) =
            (Sum::from(stated.quantity), &mut self.by_ledger, event.position);
        match fact {
            StockReceived(_) | StockCounted(_) => self.on_hand += quantity,
            UnitsHeld(_) => {
                let available = self.on_hand - flow.held;
                let message = format_args!("oversold at {at}: {quantity} held of {available}");
                found.require(quantity <= available, Rule::Stock, message);
                flow.held += quantity;
            }
            UnitsReleased(_) => flow.held -= quantity,
            UnitsDispatched(_) => {
                self.on_hand -= quantity;
                flow.held -= quantity;
                flow.dispatched += quantity;
            }
            UnitsRestocked(_) => {
                self.on_hand += quantity;
                flow.restocked += quantity;
            }
        }
        for (what, stated, sum) in
            [("on_hand", stated.on_hand, self.on_hand), ("reserved", stated.reserved, flow.held)]
        {
            let message = format_args!("{what} is {stated} at {at}, and its movements make {sum}");
            found.require(sum == stated.into(), Rule::Stock, message);
        }
    }
}
