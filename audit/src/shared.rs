//! What orders share: the SKUs and the number series.

use std::collections::BTreeMap;

use ciranda_kernel::Recorded;

use crate::facts::{self, InvoiceFact, NumberingFact, Sum};
use crate::holds::Shelves;
use crate::order::Order;
use crate::progress::Subscribers;
use crate::report::{Report, Rule};
use crate::sku::{Flow, Sku};

#[derive(Default)]
pub struct Shared {
    skus: BTreeMap<String, Sku>,
    series: BTreeMap<String, Series>,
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
        let mut add = |shelves: &Shelves, to: fn(&mut Flow) -> &mut Sum| {
            for ((sku, location), quantity) in shelves {
                let shelf = self.skus.entry(sku.clone()).or_default().shelf(location);
                *to(&mut shelf.by_orders) += quantity;
            }
        };
        add(&order.stock.booked_holds(&order.terms), |flow| &mut flow.held);
        add(&order.stock.dispatched, |flow| &mut flow.dispatched);
        add(&order.stock.restocked, |flow| &mut flow.restocked);
        for (line, quantity) in &order.stock.backordered {
            let sku = order.terms.line(*line).and_then(|line| line.sku().cloned());
            self.skus.entry(sku.unwrap_or_default()).or_default().backordered_by_orders += quantity;
        }
    }

    pub fn close(self, subscribers: &Subscribers, report: &mut Report) {
        report.skus = self.skus.len() as u64;
        for (name, sku) in &self.skus {
            sku.close(subscribers, &mut report.about("sku", name));
        }
        for (name, Series { taken, issued }) in &self.series {
            let message = format_args!("{taken} numbers were taken, and {issued} were used");
            report.about("series", name).require(taken == issued, Rule::Invoices, message);
        }
    }
}
