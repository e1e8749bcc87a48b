//! The invoice service numbers invoices and credit notes. A number is taken in the same commit as
//! the document that bears it, so a series has no gaps and no repeats. The event holds the date, the
//! seller and the tax, so no later setting can change the document.

use std::collections::BTreeSet;

use crate::prelude::*;
use crate::rules::Seller;

// Events. It writes `invoice`, and reads the others.

use crate::events::invoice::*;
use crate::events::order::*;
use crate::events::payment::*;

// No other service needs these, so they are here.
#[derive(Serialize, Deserialize, JsonSchema, IntoStaticStr, VariantNames)]
enum NumberingEvent {
    NumberTaken { number: u64 },
}

// State

#[derive(Clone, Default)]
struct State {
    issued: bool,
    credited_payouts: BTreeSet<u32>,
}

impl Aggregate for State {
    const CATEGORY: &str = Invoice::CATEGORY;
    type Event = InvoiceEvent;

    fn evolve(&mut self, event: &InvoiceEvent) {
        match event {
            InvoiceIssued { .. } => self.issued = true,
            CreditNoteIssued { payout, .. } => {
                self.credited_payouts.insert(*payout);
            }
        }
    }
}

/// The last number of one series.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Numbering(u64);

impl Aggregate for Numbering {
    const CATEGORY: &str = "numbering";
    type Event = NumberingEvent;
    json_snapshots!(1);

    fn evolve(&mut self, NumberingEvent::NumberTaken { number }: &NumberingEvent) {
        self.0 = *number;
    }
}

// Reactions

fn react(event: &Recorded) -> Result<Option<Command>, Unreadable> {
    Ok(event.read::<Payment>()?.and_then(|event| match event {
        &PaymentSucceeded { amount } => Some(Command::Issue { amount }),
        PaymentRefunded(payout) => payout.invoiced.then(|| Command::Credit(payout.clone())),
        PaymentRequested { .. }
        | PaymentReceived { .. }
        | PaymentFailed(_)
        | PaymentAbandoned {} => None,
        RefundRequested { .. } | RefundFailed { .. } => None,
    }))
}

// Commands

pub enum Command {
    Issue { amount: Amount },
    Credit(Payout),
}

// Refusals

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("there is no such order")]
    OrderNotFound,
}

// Decide

/// All that a decision depends on.
struct Known<'a> {
    state: &'a State,
    terms: &'a Terms,
    next: Number,
    today: chrono::NaiveDate,
    seller: &'a Arc<Seller>,
}

fn decide(known: Known, command: &Command) -> Option<InvoiceEvent> {
    let Known { state, terms, next, today, seller } = known;
    let (issued_on, seller) = (Some(today), Some(seller.clone()));
    match command {
        Command::Issue { .. } if state.issued => None,
        &Command::Issue { amount } => {
            Some(InvoiceIssued { invoice: next, amount, issued_on, seller, taxes: terms.taxes() })
        }
        Command::Credit(payout) if state.credited_payouts.contains(&payout.payout) => None,
        Command::Credit(payout) => {
            let Payout { payout, refund_id, amount, lines, shipping, taxes, .. } = payout.clone();
            Some(CreditNoteIssued {
                credit_note: next,
                amount,
                payout,
                refund_id,
                lines,
                issued_on,
                seller,
                shipping,
                taxes,
            })
        }
    }
}

// The service

pub struct InvoiceService(Rules);

pub fn service(rules: &Rules) -> InvoiceService {
    InvoiceService(rules.clone())
}

impl Service for InvoiceService {
    const NAME: &str = "invoice";
    type Command = Command;
    type Answer = ();
    type Refusal = Refusal;

    fn declare() -> Declaration<Self> {
        Declaration::default().order_stream::<State>().stream::<Numbering>().companion(|event| {
            let number = event.read::<Invoice>()?.map(InvoiceEvent::number);
            Ok(number.map(|taken| EventRef::new::<Numbering>(&taken.series, taken.number)))
        })
    }

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        react(event)
    }

    fn decide(&self, id: &str, command: &Command, streams: &mut Streams) -> Result<(), Refusal> {
        let state = &*streams.load::<State>(id);
        let terms = &*terms_of(id, streams).ok_or(Refusal::OrderNotFound)?;
        let series = match command {
            Command::Issue { .. } => &self.0.invoice_series,
            Command::Credit(_) => &self.0.credit_note_series,
        };
        let number = streams.load::<Numbering>(series).0 + 1;
        let next = Number { series: series.clone(), number };
        let (today, seller) = (self.0.time_zone.day_of(streams.now()), &self.0.seller);
        if let Some(event) = decide(Known { state, terms, next, today, seller }, command) {
            streams.append::<Numbering>(series, NumberingEvent::NumberTaken { number });
            streams.append::<State>(id, event);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
