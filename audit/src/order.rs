//! Walks one order's events from every service, in log order, and checks each against those before.

use std::collections::{BTreeMap, BTreeSet};

use ciranda_kernel::{Position, Recorded, Unreadable};
use strum::VariantNames;

use crate::card::Card;
use crate::edits::Edits;
use crate::facts::{
    CardFact, Erasure, Line, NotificationFact, Occasion, OrderFact, PastStatus, RefundFact,
    ReservationFact, Sum, Terms, Verdict, read,
};
use crate::holds::Stock;
use crate::money::Money;
use crate::refunds::Refunds;
use crate::report::{Findings, Rule};
use crate::shipment::Shipment;
use crate::tax::Tax;

#[derive(Default)]
pub struct Order {
    pub last: Position,
    /// With the lines of every edit that has not been refused, and the total as it was placed.
    pub terms: Terms,
    placed: bool,
    /// How it stood, if it came from another system.
    pub imported: Option<PastStatus>,
    pub cancellation_requested: bool,
    pub confirmed: bool,
    pub paid: bool,
    pub shipped: bool,
    pub delivered: bool,
    pub cancelled: bool,
    pub verdict: Option<Verdict>,
    pub stock: Stock,
    pub money: Money,
    pub card: Card,
    pub refunds: Refunds,
    pub tax: Tax,
    pub shipment: Shipment,
    pub edits: Edits,
    pub unmailed: BTreeSet<Occasion>,
    /// The last change to its private stream, until a public event tells of it. Earlier releases
    /// told of none.
    unannounced: Option<PrivateChange>,
}

#[derive(PartialEq)]
enum PrivateChange {
    Contact,
    Erasure,
}

impl Order {
    pub fn check(history: &[&Recorded], found: &mut Findings<'_>) -> Self {
        let (mut order, mut versions) = (Self::default(), BTreeMap::new());
        for event in history {
            let version = versions.entry(&event.stream).or_default();
            let what = format_args!("in {}, version", event.stream);
            found.next(version, event.version, Rule::History, what);
            if let Err(unreadable) = order.take(event, found) {
                found.fault(Rule::History, unreadable);
            }
        }
        order.stock.close(&order.terms, found);
        // Only the last erasure may hold anything: the buyer that `keep_billing` spared.
        if let Some(last) = history.iter().rfind(|event| event.kind == "ContactErased") {
            let mut others = history.iter().filter(|e| e.stream.is_private() && e.id != last.id);
            let kept = others.any(|e| e.data.as_str() != "{}") || read::<Erasure>(last).is_err();
            found.require(!kept, Rule::Erasure, "personal data outlived its erasure");
        }
        order
    }

    fn take(&mut self, event: &Recorded, found: &mut Findings<'_>) -> Result<(), Unreadable> {
        match event.stream.category() {
            "order" => self.milestone(read(event)?, found),
            "reservation" => {
                let fact = read(event)?;
                if matches!(fact, ReservationFact::Backordered { .. }) {
                    self.unmailed.insert(Occasion::Backordered);
                }
                if let ReservationFact::Reserved { composed, .. }
                | ReservationFact::EditStockReserved { composed, .. }
                | ReservationFact::Returned { composed, .. } = &fact
                {
                    self.terms.compose(composed);
                }
                self.edits.follow_inventory(&fact, found);
                self.stock.take(fact, &self.terms, found);
            }
            "screening" => {
                let earlier = self.verdict.replace(read(event)?);
                let open = earlier.is_none_or(|v| v == Verdict::Held {} && earlier != self.verdict);
                found.require(open, Rule::History, "it was screened twice");
            }
            "payment" if CardFact::VARIANTS.contains(&&*event.kind) => {
                self.card(read(event)?, found)
            }
            "payment" if RefundFact::VARIANTS.contains(&&*event.kind) => {
                self.refund(read(event)?, found)
            }
            "payment" => self.payment(read(event)?, found),
            "shipment" => self.shipping(read(event)?, found),
            "invoice" => self.invoice(read(event)?, found),
            // No service reacts to the categories below, so their events do not move `last`.
            "notification" => {
                let NotificationFact::NotificationSent(occasion) = read(event)?;
                let due = self.terms.notify && self.unmailed.remove(&occasion);
                found.require(due, Rule::History, format_args!("no mail was due: {occasion:?}"));
                return Ok(());
            }
            _ => {
                match &*event.kind {
                    "ContactChanged" => self.unannounced = Some(PrivateChange::Contact),
                    "ContactErased" => self.unannounced = Some(PrivateChange::Erasure),
                    _ => {}
                }
                let is_late = event.kind == "ContactChanged" && self.shipment.is_being_picked;
                found.require(!is_late, Rule::Dispatch, "its contact changed during picking");
                return Ok(());
            }
        }
        self.last = event.position;
        Ok(())
    }

    pub fn place(&mut self, terms: Terms, found: &mut Findings<'_>) {
        found.once(&mut self.placed, Rule::History, "it was placed twice");
        let lines = terms.lines.iter().map(Line::total);
        let sum = lines.fold(terms.shipping(), Sum::saturating_add);
        let message = format_args!("its total is {}, and its parts make {sum}", terms.total);
        found.require(sum == terms.total.into(), Rule::Money, message);
        self.tax = Tax::of(&terms, found);
        (self.edits, self.terms) = (Edits::of(&terms), terms);
    }

    fn milestone(&mut self, fact: OrderFact, found: &mut Findings<'_>) {
        match fact {
            OrderFact::OrderCreated(terms) => {
                self.place(terms, found);
                self.unmailed.insert(Occasion::Created);
            }
            OrderFact::OrderImported(imported) => self.import(imported, found),
            OrderFact::CancellationRequested {} => {
                let is_picked = self.shipment.is_being_picked;
                found.require(!is_picked, Rule::Dispatch, "it was cancelled during picking");
                self.cancellation_requested = true;
            }
            OrderFact::EditRequested(edit) => self.request_edit(edit, found),
            OrderFact::OrderEdited { edit, total } => self.end_edit(edit, Some(total), found),
            OrderFact::EditRefused { edit } => self.end_edit(edit, None, found),
            OrderFact::OrderReplaced {} => {}
            OrderFact::OrderContactChanged {} => {
                let is_so = self.unannounced.take() == Some(PrivateChange::Contact);
                found.require(
                    is_so,
                    Rule::History,
                    "a change of contact was announced, and not made",
                );
            }
            OrderFact::OrderContactErased {} => {
                let is_so = self.unannounced.take() == Some(PrivateChange::Erasure);
                found.require(is_so, Rule::Erasure, "an erasure was announced, and not made");
            }
            OrderFact::OrderConfirmed {} => {
                let due = self.money.deferred && !self.confirmed && !self.paid;
                found.require(due, Rule::History, "it was marked confirmed without cause");
                self.confirmed = true;
                self.unmailed.insert(Occasion::Confirmed);
            }
            OrderFact::OrderPaid {} => {
                let due = self.money.succeeded && !self.paid;
                found.require(due, Rule::History, "it was marked paid without cause");
                self.paid = true;
                self.unmailed.insert(Occasion::Paid);
            }
            OrderFact::OrderShipped {} => {
                let done = self.is_fully_dispatched() || self.shipment.stopped;
                let due = done && self.shipment.has_any_left() && !self.shipped;
                found.require(due, Rule::History, "it was marked shipped without cause");
                self.shipped = true;
            }
            OrderFact::OrderDelivered {} => {
                let due = self.shipped && self.shipment.in_transit.is_empty() && !self.delivered;
                found.require(due, Rule::History, "it was marked delivered without cause");
                self.delivered = true;
            }
            OrderFact::OrderCancelled {} => {
                found.once(&mut self.cancelled, Rule::History, "it was cancelled twice");
                let unsent = !self.shipment.has_any_left();
                found.require(unsent, Rule::Dispatch, "it was cancelled after a parcel had left");
                let empty = self.stock.held.is_empty();
                found.require(empty, Rule::Cancellation, "it was cancelled and still holds stock");
                self.unmailed.insert(Occasion::Cancelled);
            }
        }
    }
}
