//! The invoice service numbers invoices and credit notes. A number is taken in the same commit as
//! the document that bears it, so a series has no gaps and no repeats.

use std::collections::BTreeSet;
use std::convert::Infallible;

use crate::prelude::*;

// Events. It writes `invoice`, and reads the others.

use crate::events::invoice::*;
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

// Commands. None is ever refused.

pub enum Command {
    Issue { amount: Amount },
    Credit(Payout),
}

// Decide

fn decide(state: &State, next: Number, command: &Command) -> Option<InvoiceEvent> {
    match *command {
        Command::Issue { amount } => {
            (!state.issued).then_some(InvoiceIssued { invoice: next, amount })
        }
        Command::Credit(Payout { payout, .. }) if state.credited_payouts.contains(&payout) => None,
        Command::Credit(Payout { payout, refund_id, amount, ref lines, .. }) => {
            Some(CreditNoteIssued {
                credit_note: next,
                amount,
                payout,
                refund_id,
                lines: lines.clone(),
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
    type Refusal = Infallible;

    fn declare() -> Declaration<Self> {
        Declaration::default().order_stream::<State>().stream::<Numbering>().companion(|event| {
            let number = event.read::<Invoice>()?.map(InvoiceEvent::number);
            Ok(number.map(|taken| EventRef::new::<Numbering>(&taken.series, taken.number)))
        })
    }

    fn react(&self, event: &Recorded) -> Result<Option<Command>, Unreadable> {
        react(event)
    }

    fn decide(&self, id: &str, command: &Command, streams: &mut Streams) -> Result<(), Infallible> {
        let state = streams.load::<State>(id);
        let series = match command {
            Command::Issue { .. } => &self.0.invoice_series,
            Command::Credit(_) => &self.0.credit_note_series,
        };
        let number = streams.load::<Numbering>(series).0 + 1;
        if let Some(event) = decide(&state, Number { series: series.clone(), number }, command) {
            streams.append::<Numbering>(series, NumberingEvent::NumberTaken { number });
            streams.append::<State>(id, event);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
