//! Compares the accounts of a run: the log's, the views', the client's and the gateway's.

use std::collections::{BTreeMap, BTreeSet};

use ciranda_domain::calendar::DAYS;
use ciranda_domain::events::invoice::{Invoice, InvoiceEvent};
use ciranda_domain::events::order::{Order, OrderEvent, Reason};
use ciranda_domain::rules::Rules;
use ciranda_domain::services::notification::occasion;
use ciranda_kernel::Recorded;
use ciranda_log::Reader;
use ciranda_views::orders::{EditState, Filter, OrderView, Parcel, PaymentView, Status, Wait};
use ciranda_views::{LIVE, Set, Views};

use crate::action::{Action, Effect};
use crate::client::{Sent, revision_after};
use crate::counts::Ending;
use crate::documents;
use crate::edits;
use crate::history;
use crate::ledger::Ledger;
use crate::personal;
use crate::placement::SECRET;
use crate::reconciliation;
use crate::scenario::Outcome;
use crate::sets;
use crate::shop::Shop;
use crate::stock;

/// More than any run has of anything.
pub const ALL: usize = 100_000;

pub struct Inspector<'a> {
    shop: &'a Shop,
    reader: &'a Reader,
    live: Set,
}

impl<'a> Inspector<'a> {
    pub async fn new(shop: &'a Shop, reader: &'a Reader) -> Outcome<Self> {
        let live = Views::open(shop.views.clone(), reader.log_id()).await?.set(LIVE);
        Ok(Self { shop, reader, live })
    }

    pub async fn audit(&self, quiet: bool) -> Outcome {
        let report = ciranda_audit::audit(self.reader).await?;
        report.faults.iter().for_each(|fault| self.shop.violation(format_args!("audit: {fault}")));
        let unfinished = report.in_flight + report.parked;
        self.shop.require(!quiet || unfinished == 0, || {
            format!("audit: the shop is quiet, and {unfinished} orders lack a step")
        });
        Ok(())
    }

    pub async fn orders(&self) -> Outcome<Vec<OrderView>> {
        let found = self.live.orders(&Filter::default(), None, ALL).await?;
        Ok(found.orders.iter().map(|json| serde_json::from_str(json)).collect::<Result<_, _>>()?)
    }

    /// For when the shop is quiet.
    pub async fn stock(&self, orders: &[OrderView]) -> Outcome {
        stock::check_views(self.shop, &self.live, orders).await
    }

    /// For when every order has been seen to its end.
    pub async fn books(
        &self,
        sent: &[Sent],
        books_at_loss: Option<&Ledger>,
        rules: &Rules,
    ) -> Outcome {
        let events = self.shop.events().await;
        let mut histories = BTreeMap::<_, Vec<_>>::new();
        for event in &events {
            histories.entry(event.key()).or_default().push(event);
            let leaks = !event.stream.is_private() && event.data.as_str().contains(SECRET);
            self.shop.require(!leaks, || format!("event {} holds personal data", event.position));
        }
        let history = |id: &str| histories.get(id).map_or(&[][..], Vec::as_slice);
        sent.iter().for_each(|sent| self.acknowledgement(sent, history(&sent.id)));
        stock::check_counts(self.shop, self.reader, sent, &events).await?;
        sets::check(self.shop, self.reader, &events, &rules.time_zone).await?;
        personal::check(self.shop, &self.live, &events).await?;
        documents::check(self.shop, &self.live, sent, &histories).await?;
        for (service, check) in &self.shop.model.invariants {
            check(&events)
                .unwrap_or_else(|why| self.shop.violation(format_args!("{service}: {why}")));
        }

        let orders = self.orders().await?;
        let is_first = |event: &&Recorded| matches!(&*event.kind, "OrderCreated" | "OrderImported");
        let placed = events.iter().filter(is_first).count();
        self.shop.require(orders.len() == placed, || "an order has no view".into());
        for order in &orders {
            self.order(order, history(&order.id), books_at_loss)?;
            edits::check(self.shop, order, history(&order.id), sent)?;
        }
        let mut kept_elsewhere = 0;
        for Sent { id, action, .. } in sent {
            if let (Action::Import(import), Some(order)) =
                (action, orders.iter().find(|it| it.id == *id))
            {
                history::check(self.shop, order, history(id), &import.past);
                kept_elsewhere += i128::from(import.past.paid - import.past.refunded);
            }
        }
        reconciliation::intents(self.shop, &events);
        // The rest follows only if the orders did end.
        if self.shop.violations().is_empty() {
            let sales = self.live.sales(&DAYS, None, ALL).await?;
            let kept: i128 = sales.iter().map(|(_, row)| row.paid - row.refunded).sum();
            let payments = self.live.payments(&DAYS, None, ALL).await?;
            let moved = payments.iter().map(|(_, it)| it.received - it.refunded - it.charged_back);
            let of_orders = |sum: fn(&PaymentView) -> i64| {
                orders.iter().map(|order| i128::from(sum(&order.payment))).sum::<i128>()
            };
            let (moved, lost) =
                (moved.sum::<i128>() + kept_elsewhere, of_orders(|it| it.charged_back));
            self.shop.require(
                kept == of_orders(|it| it.paid - it.refunded) && kept - lost == moved,
                || format!("sales come to {kept}, chargebacks to {lost}, and payments to {moved}"),
            );
            self.stock(&orders).await?;
            let is_held = |order: &&OrderView| !order.allocations.is_empty();
            for order in orders.iter().filter(is_held) {
                self.shop.violation(format_args!("order {} has ended, and holds stock", order.id));
            }
        }
        Ok(())
    }

    /// Every acknowledged command is in the log, once, and a refused one is not.
    fn acknowledgement(&self, sent: &Sent, history: &[&Recorded]) {
        let Sent { actor, id, action, position, tried_once, keyed, .. } = sent;
        let complain = |what: &str| format!("{} of {id} by {actor} {what}", <&str>::from(action));
        let own = || history.iter().filter(|event| event.origin.actor == *actor);
        let Some(position) = *position else {
            let recorded = *tried_once && own().next().is_some();
            return self.shop.require(!recorded, || complain("was refused, and is in the log"));
        };
        let work = own().filter(|event| event.kind != "RequestAnswered");
        let commits: BTreeSet<_> = work.map(|event| event.commit).collect();
        // Repeated without a key, this rightly delivers a parcel that has left in between.
        let may_act_again = !keyed && matches!(action, Action::Deliver(None));
        self.shop.require(commits.len() <= 1 || may_act_again, || complain("is in the log twice"));
        if let Some(first) = own().find(|event| event.kind != "RequestAnswered") {
            let before = history.iter().copied().take_while(|it| it.position < first.position);
            let is_as_seen = sent.revision.is_none_or(|seen| seen == revision_after(id, before));
            self.shop.require(is_as_seen, || complain("was accepted on a stale view"));
        }
        let found = match action.effect() {
            Effect::Own(kind) => {
                // A payment may take steps of its own in the same commit, such as another refund.
                let is_automatic = |e: &Recorded| {
                    let has = |text| e.data.as_str().contains(text);
                    e.kind == "RefundRequested"
                        && (!has(r#""cause":"requested""#) || has("return_id"))
                };
                let last = own().rfind(|event| event.kind != "RequestAnswered");
                own().filter(|event| event.kind == kind && !is_automatic(event)).count() == 1
                    && last.is_some_and(|last| last.position == position)
            }
            Effect::Optional => true,
            Effect::Shared(kinds) => history.iter().any(|event| {
                let in_time = event.position <= position || event.stream.is_private();
                in_time && kinds.contains(&event.kind.as_str())
            }),
        };
        self.shop.require(found, || complain("was acknowledged, and is not in the log once"));
    }

    /// Checks one order against its documents, its mails and the gateway.
    fn order(
        &self,
        order: &OrderView,
        history: &[&Recorded],
        books_at_loss: Option<&Ledger>,
    ) -> Outcome {
        let (shop, id) = (self.shop, &order.id);
        let (mut invoiced, mut notify, mut unmailed) = (0, false, 0);
        for event in history {
            match event.read::<Invoice>()? {
                Some(InvoiceEvent::InvoiceIssued { amount, .. }) => invoiced += amount,
                Some(InvoiceEvent::CreditNoteIssued { amount, .. }) => invoiced -= amount,
                _ => {}
            }
            if let Some(OrderEvent::OrderCreated(terms)) = event.read::<Order>()? {
                notify = terms.notify;
            }
            unmailed += i32::from(notify && occasion(event)?.is_some());
            unmailed -= i32::from(event.kind == "NotificationSent");
        }
        // Erasing the contact drops the mails that had not been sent by then. A replacement has none
        // if the earlier order's had been erased.
        let mut private = history.iter().filter(|event| event.stream.is_private());
        let had_contact = private
            .clone()
            .take(1)
            .any(|first| first.kind == "ContactRecorded" && first.data.as_str().contains('@'));
        let lacks_contact = !had_contact || private.any(|event| event.kind == "ContactErased");
        shop.require(unmailed == 0 || (lacks_contact && unmailed > 0), || {
            format!("order {id} is short of {unmailed} mails")
        });

        reconciliation::check(shop, order, history, books_at_loss)?;
        // A chargeback has no credit note, and a refund that is waived because of one has none either.
        let PaymentView { paid, refunded, charged_back, ref refunds, .. } = order.payment;
        let is_plain = charged_back == 0 && refunds.iter().all(|refund| refund.waived == 0);
        let is_plain = is_plain && order.imported.is_none();
        shop.require(
            order.waiting_for.is_some() || !is_plain || paid - refunded == invoiced,
            || {
                format!(
                    "order {id} keeps {}, and its documents come to {invoiced}",
                    paid - refunded
                )
            },
        );
        let mut after_dispatch = history.iter().skip_while(|e| e.kind != "ShipmentDispatched");
        shop.require(!after_dispatch.any(|event| event.kind == "ContactChanged"), || {
            format!("the contact of order {id} changed after a parcel had left")
        });
        let is_over = |parcel: &Parcel| {
            let has_come_back =
                parcel.lines.iter().any(|it| order.lines[it.line as usize - 1].returned > 0);
            parcel.delivered_at.or(parcel.lost_at).is_some() || has_come_back
        };
        let ended = order.status >= Status::Shipped
            && order.own_parcels().iter().all(is_over)
            && order.edits.iter().all(|edit| edit.state != EditState::Requested)
            && [order.payment.refund_due, order.payment.due, order.payment.authorised] == [0; 3];
        let ended = ended || (order.is_history() && order.payment.refund_due == 0);
        shop.require(ended || order.waiting_for.is_some(), || {
            format!("order {id} has not ended, and waits for nothing")
        });
        Ok(())
    }
}

pub fn ending(order: &OrderView) -> Option<Ending> {
    Some(match (order.waiting_for, &order.cancellation) {
        (Some(Wait::Review), _) => Ending::WaitingForReview,
        (Some(Wait::Payment), _) => Ending::WaitingForPayment,
        (Some(Wait::Buyer), _) => Ending::WaitingForBuyer,
        (Some(Wait::Restock), _) => Ending::WaitingForRestock,
        (Some(Wait::Warehouse), _) => Ending::WaitingForWarehouse,
        (Some(Wait::Carrier), _) => Ending::WaitingForCarrier,
        (Some(Wait::Return), _) => Ending::WaitingForReturn,
        (Some(Wait::Refund), _) => Ending::WaitingForRefund,
        (Some(Wait::Stock | Wait::Screening | Wait::Cancellation), _) => return None,
        (None, _) if order.is_history() => Ending::History,
        (None, _) if order.status == Status::Shipped => Ending::NeverArrived,
        (None, None) => Ending::Delivered,
        (None, Some(_)) if order.status == Status::Delivered => Ending::RestStoppedAfterPartLeft,
        (None, Some(cancellation)) => match cancellation.reason {
            Reason::OutOfStock => Ending::OutOfStock,
            Reason::Fraud => Ending::Fraud,
            Reason::PaymentDeclined => Ending::PaymentDeclined,
            Reason::PaymentExpired => Ending::PaymentExpired,
            Reason::ShipmentFailed => Ending::ShipmentFailed,
            Reason::Requested => Ending::CancelledOnRequest,
            _ => return None,
        },
    })
}
