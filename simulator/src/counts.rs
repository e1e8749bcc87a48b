use std::collections::BTreeMap;

use serde::Serialize;
use strum::{EnumCount, IntoStaticStr, VariantArray, VariantNames};

#[derive(Clone, Copy, EnumCount, IntoStaticStr, VariantArray, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Fault {
    Crash,
    /// The others find out only from the silence.
    SilentCrash,
    CleanStop,
    /// The process stands still, may be deposed, and then carries on.
    Freeze,
    /// Every process is down for a day.
    Blackout,
    /// Every process's clock is hours or months ahead, until it is put right.
    ClockAhead,
    ClockBehind,
    /// A replica that is behind takes the log's place.
    LogLostTail,
    CheckpointRewound,
    Redelivery,
    LaggingService,
    HandlerFailed,
    HandlerPanicked,
    DeadLetterRetried,
    LogOutage,
    ReadFailed,
    SlowRead,
    CommitFailed,
    CommitConflicted,
    CommitFenced,
    UnknownCommitStored,
    UnknownCommitLost,
    UnknownCommitStoredLate,
    ViewWriteFailed,
    ViewWriteUnacknowledged,
    Rebuild,
    /// A frozen set is dropped, perhaps before it is built.
    SetDropped,
    /// Every process is replaced by one that finds the views out of date.
    Upgrade,
    GatewayDown,
    GatewayReplyLost,
    GatewayPending,
    GatewayPendingForWeeks,
    GatewayForgotKey,
    RefundRefused,
    RefundFailedLater,
    DashboardRefund,
    Dispute,
    DisputeWon,
    /// It is cancelled at the gateway before its time.
    HoldLapsedEarly,
    /// The shop has set none up.
    WebhooksAbsent,
    WebhookLost,
    WebhookLate,
    WebhookRepeated,
    /// Two orders name one of the storefront's intents.
    SharedIntent,
    RacingCommands,
    DuplicateRequest,
    /// A command names the revision that its sender saw a while before.
    StaleView,
    LateMoney,
    /// A count is sent some time after the shelf was counted.
    LateCount,
    /// More orders wait for one SKU than a commit can fill.
    LongQueue,
}

/// Where an order stands once the shop has healed and gone quiet.
#[derive(Clone, Copy, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    /// It had ended before it was imported.
    History,
    Delivered,
    /// A parcel was lost, or came back undelivered.
    NeverArrived,
    RestStoppedAfterPartLeft,
    OutOfStock,
    Fraud,
    PaymentDeclined,
    PaymentExpired,
    ShipmentFailed,
    CancelledOnRequest,
    WaitingForReview,
    WaitingForPayment,
    WaitingForBuyer,
    WaitingForRestock,
    WaitingForWarehouse,
    WaitingForCarrier,
    WaitingForReturn,
    WaitingForRefund,
}

type Tally = BTreeMap<&'static str, u64>;

/// How often each fault, ending and type of event was reached. Those never reached show as zero.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub faults: Tally,
    pub endings: Tally,
    pub events: Tally,
}

impl Default for Counts {
    fn default() -> Self {
        let zeros = |names: &[&'static str]| names.iter().map(|name| (*name, 0)).collect();
        Self {
            faults: zeros(<Fault as VariantNames>::VARIANTS),
            endings: zeros(Ending::VARIANTS),
            events: Tally::new(),
        }
    }
}

impl Counts {
    pub fn tallies(&self) -> [(&'static str, &Tally); 3] {
        [("faults", &self.faults), ("endings", &self.endings), ("events", &self.events)]
    }

    pub(crate) fn event(&mut self, kind: &str) {
        if let Some(count) = self.events.get_mut(kind) {
            *count += 1;
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        let own = [&mut self.faults, &mut self.endings, &mut self.events];
        for (own, (_, other)) in own.into_iter().zip(other.tallies()) {
            other.iter().for_each(|(name, count)| *own.entry(name).or_default() += count);
        }
    }
}
