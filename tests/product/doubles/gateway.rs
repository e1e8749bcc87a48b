//! Speaks Stripe's protocol and keeps a ledger. It has no search, and grants any refund, so that
//! only Ciranda stands between a fault and money moving twice.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use super::listener::{Listener, Request, Response};

/// What goes wrong with one call to charge or refund.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// Acts, and hangs up.
    LoseReply,
    /// Acts, and answers 500 for as long as it remembers the key.
    FailAfterActing,
    /// The same, without acting.
    FailBeforeActing,
    /// The same, leaving a PaymentIntent that is not confirmed.
    FailHalfWay,
    RateLimit,
    /// Answers `processing` or `pending`, until [`Books::conclude`].
    StayPending,
    /// Answers 400 with this code, which is about the payment.
    Refuse(&'static str),
    /// Answers 400 with this code, which is not about the payment, and does not keep the key.
    TurnAway(Option<&'static str>),
}

#[derive(Default)]
pub struct Books {
    /// One for each of the next calls.
    pub faults: VecDeque<Fault>,
    pub forgets_keys: bool,
    /// Hangs up on every `GET` once the `faults` are used up, so that their outcome stays unknown.
    /// Until then it answers, since a subscriber that has just started looks before its first call.
    pub hides_outcomes: bool,
    /// The calls to charge or refund that have arrived, repeats included.
    pub calls: usize,
    /// When each of them came.
    pub arrivals: Vec<Instant>,
    /// How many pages of a list have been asked for.
    pub pages_read: usize,
    /// Oldest first.
    pub intents: Vec<Value>,
    pub refunds: Vec<Value>,
    pub disputes: Vec<Value>,
    /// As it does to a restricted key.
    pub denies_disputes: bool,
    /// How many seconds a hold lasts, if not a week.
    pub holds_last: Option<i64>,
    /// The buyer answers a challenge just before the shop's request to cancel it arrives.
    pub buyer_wins_races: bool,
    /// The next list of refunds is not read until this channel's sender is dropped.
    pub delays_refund_list: Option<Receiver<()>>,
    /// The next intent that is asked for is read at once, and not sent until this sender is dropped.
    pub delays_intent: Option<Receiver<()>>,
    replies: HashMap<String, Response>,
}

pub struct Gateway {
    pub listener: Listener,
    books: Arc<Mutex<Books>>,
}

type Form = HashMap<String, String>;

impl Gateway {
    pub const KEY: &str = "sk_test_of_the_double";
    pub const WEBHOOK_SECRET: &str = "whsec_of_the_double";

    pub fn start() -> Self {
        let books = Arc::<Mutex<Books>>::default();
        let shared = books.clone();
        let listener = Listener::http(move |request| {
            let lists_refunds = request.target.starts_with("/v1/refunds?");
            let delay = shared.lock().delays_refund_list.take_if(|_| lists_refunds);
            delay.iter().flatten().for_each(drop);
            let reads_intent = request.target.starts_with("/v1/payment_intents/");
            let (response, delay) = {
                let mut books = shared.lock();
                (books.answer(request), books.delays_intent.take_if(|_| reads_intent))
            };
            delay.iter().flatten().for_each(drop);
            response
        });
        Self { listener, books }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.listener.address)
    }

    pub fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock()
    }
}

impl Books {
    /// The amounts taken for an order.
    pub fn charges(&self, order: &str) -> Vec<i64> {
        moved(&self.intents, Some(order)).collect()
    }

    pub fn refunded(&self, order: &str) -> Vec<i64> {
        moved(&self.refunds, Some(order)).collect()
    }

    /// All that was taken, and all that was given back.
    pub fn totals(&self) -> (i64, i64) {
        (moved(&self.intents, None).sum(), moved(&self.refunds, None).sum())
    }

    pub fn conclude(&mut self, status: &str) {
        let all = self.intents.iter_mut().chain(&mut self.refunds);
        for open in all.filter(|o| o["status"] == "processing" || o["status"] == "pending") {
            open["status"] = status.into();
        }
    }

    /// A payment that another program made on the same account.
    pub fn add_unrelated_payment(&mut self, created: i64) {
        let id = format!("pi_{}", self.intents.len());
        self.intents
            .push(json!({"id": id, "status": "canceled", "created": created, "metadata": {}}));
    }

    /// A PaymentIntent that the storefront made. Returns its id.
    pub fn add_intent(&mut self, status: &str, amount: i64) -> String {
        let id = format!("pi_{}", self.intents.len());
        self.intents.push(json!({
            "id": id, "status": status, "amount": amount, "currency": "gbp", "metadata": {},
            "client_secret": format!("{id}_secret_of_the_double"),
        }));
        id
    }

    /// The buyer answers a challenge in their browser.
    pub fn authenticate(&mut self, id: &str, succeeds: bool) {
        let intent = self.intent(id);
        assert!(waits_for_buyer(intent), "{intent}");
        if succeeds {
            approve(intent);
        } else {
            intent["status"] = "requires_payment_method".into();
            intent["last_payment_error"] = json!({"code": "payment_intent_authentication_failure"});
        }
    }

    pub fn refund_in_dashboard(&mut self, intent: &str, amount: i64) -> Value {
        let id = format!("re_{}", self.refunds.len());
        let refund =
            json!({"id": id, "status": "succeeded", "amount": amount, "payment_intent": intent});
        self.refunds.push_mut(refund).clone()
    }

    pub fn dispute(&mut self, intent: &str, amount: i64) -> Value {
        let id = format!("du_{}", self.disputes.len());
        let dispute = json!({"id": id, "status": "needs_response", "amount": amount, "payment_intent": intent});
        self.disputes.push_mut(dispute).clone()
    }

    fn answer(&mut self, request: &Request) -> Option<Response> {
        if request.headers["authorization"] != format!("Bearer {}", Gateway::KEY) {
            return Some(error(401, "invalid_request_error", Value::Null));
        }
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let query: Form = serde_urlencoded::from_str(query).unwrap();
        let path: Vec<_> = path.split('/').skip(2).collect();
        self.pages_read += usize::from(query.contains_key("limit"));
        Some(match (&*request.method, &*path) {
            ("GET", _) if self.hides_outcomes && self.faults.is_empty() => return None,
            ("GET", ["payment_intents"]) => list(&self.intents, &query),
            ("GET", ["refunds"]) => list(&self.refunds, &query),
            ("GET", ["disputes"]) if self.denies_disputes => {
                error(403, "invalid_request_error", Value::Null)
            }
            ("GET", ["disputes"]) => list(&self.disputes, &query),
            (_, ["payment_intents", id, ..]) if self.intents.iter().all(|it| it["id"] != *id) => {
                error(404, "invalid_request_error", json!("resource_missing"))
            }
            ("GET", ["payment_intents", id]) => self.show(id, query.contains_key("expand[]")),
            ("POST", ["payment_intents", id, "confirm"]) => confirm(self.intent(id)),
            ("POST", ["payment_intents", id, "cancel"]) => {
                if self.buyer_wins_races && waits_for_buyer(self.intent(id)) {
                    self.authenticate(id, true);
                }
                advance(self.intent(id), "requires_", "canceled")
            }
            ("POST", ["payment_intents", id, "capture"]) => {
                let (intent, form): (_, Form) =
                    (self.intent(id), serde_urlencoded::from_bytes(&request.body).unwrap());
                if intent["status"] == "requires_capture" {
                    intent["amount_received"] =
                        form["amount_to_capture"].parse::<i64>().unwrap().into();
                }
                advance(intent, "requires_capture", "succeeded")
            }
            ("POST", [kind @ ("payment_intents" | "refunds")]) => return self.call(kind, request),
            _ => error(404, "invalid_request_error", Value::Null),
        })
    }

    fn call(&mut self, kind: &str, request: &Request) -> Option<Response> {
        self.calls += 1;
        self.arrivals.push(Instant::now());
        let key = &request.headers["idempotency-key"];
        if let Some(first) = self.replies.get(key).filter(|_| !self.forgets_keys) {
            return Some(first.clone());
        }
        let (form, fault) =
            (serde_urlencoded::from_bytes(&request.body).unwrap(), self.faults.pop_front());
        let failed = error(500, "api_error", Value::Null);
        let reply = match fault {
            Some(Fault::RateLimit) => {
                return Some(error(429, "invalid_request_error", Value::Null));
            }
            Some(Fault::TurnAway(code)) => {
                return Some(error(400, "invalid_request_error", json!(code)));
            }
            Some(Fault::Refuse(code)) => error(400, "invalid_request_error", json!(code)),
            Some(Fault::FailBeforeActing) => failed,
            Some(Fault::FailAfterActing | Fault::FailHalfWay) => {
                self.act(kind, &form, fault);
                failed
            }
            Some(Fault::LoseReply | Fault::StayPending) | None => self.act(kind, &form, fault),
        };
        self.replies.insert(key.clone(), reply.clone());
        (fault != Some(Fault::LoseReply)).then_some(reply)
    }

    fn act(&mut self, kind: &str, form: &Form, fault: Option<Fault>) -> Response {
        let metadata: HashMap<_, _> = form
            .iter()
            .filter_map(|(name, value)| {
                Some((name.strip_prefix("metadata[")?.strip_suffix(']')?, value))
            })
            .collect();
        let mut made = json!({
            "amount": form["amount"].parse::<i64>().unwrap(),
            "currency": form.get("currency"),
            "payment_method": form.get("payment_method"),
            "payment_intent": form.get("payment_intent"),
            "capture_method": form.get("capture_method"),
            "customer": form.get("customer"),
            "off_session": form.get("off_session"),
            "return_url": form.get("return_url"),
            "created": chrono::Utc::now().timestamp(),
            "metadata": metadata,
        });
        let is_pending = fault == Some(Fault::StayPending);
        if kind == "refunds" {
            made["id"] = format!("re_{}", self.refunds.len()).into();
            made["status"] = if is_pending { "pending" } else { "succeeded" }.into();
            self.refunds.push(made.clone());
            return Response::new(200, made);
        }
        if !form["payment_method"].starts_with("pm_card_") {
            return error(400, "invalid_request_error", json!("resource_missing"));
        }
        made["id"] = format!("pi_{}", self.intents.len()).into();
        made["client_secret"] = format!("pi_{}_secret_of_the_double", self.intents.len()).into();
        made["status"] = if is_pending { "processing" } else { "requires_confirmation" }.into();
        let stops = is_pending || fault == Some(Fault::FailHalfWay);
        let reply = if stops { Response::new(200, &made) } else { confirm(&mut made) };
        self.intents.push(made);
        reply
    }

    fn show(&mut self, id: &str, with_charge: bool) -> Response {
        let mut intent = self.intent(id).clone();
        let refunds = self.refunds.iter().filter(|refund| refund["payment_intent"] == id);
        let capture_before =
            intent["created"].as_i64().map(|at| at + self.holds_last.unwrap_or(604_800));
        let charge = json!({
            "amount_refunded": refunds.filter_map(|refund| refund["amount"].as_i64()).sum::<i64>(),
            "disputed": self.disputes.iter().any(|dispute| dispute["payment_intent"] == id),
            "payment_method_details": {"card": {"capture_before": capture_before}},
        });
        intent["latest_charge"] = if with_charge { charge } else { json!("ch_1") };
        Response::new(200, intent)
    }

    pub fn intent(&mut self, id: &str) -> &mut Value {
        self.intents.iter_mut().find(|intent| intent["id"] == id).unwrap()
    }
}

fn confirm(intent: &mut Value) -> Response {
    match intent["payment_method"].as_str().unwrap() {
        "pm_card_visa" => approve(intent),
        "pm_card_authenticationRequired" => {
            intent["status"] = "requires_action".into();
            let page =
                intent["return_url"].as_str().map(|url| format!("https://bank.example/?{url}"));
            intent["next_action"] = json!({"redirect_to_url": page.map(|url| json!({"url": url}))});
        }
        _ => {
            intent["status"] = "requires_payment_method".into();
            intent["last_payment_error"] = json!({"type": "card_error", "code": "card_declined"});
            return error(402, "card_error", json!("card_declined"));
        }
    }
    Response::new(200, intent)
}

fn approve(intent: &mut Value) {
    let holds = intent["capture_method"] == "manual";
    intent["status"] = if holds { "requires_capture" } else { "succeeded" }.into();
}

fn waits_for_buyer(intent: &Value) -> bool {
    intent["status"] == "requires_action" || intent["status"] == "requires_payment_method"
}

fn advance(intent: &mut Value, from: &str, to: &str) -> Response {
    if !intent["status"].as_str().unwrap().starts_with(from) {
        return error(400, "invalid_request_error", json!("payment_intent_unexpected_state"));
    }
    intent["status"] = to.into();
    Response::new(200, intent)
}

fn list(all: &[Value], query: &Form) -> Response {
    let wanted =
        |o: &&Value| query.get("payment_intent").is_none_or(|id| o["payment_intent"] == *id);
    let mut rest = all.iter().rev().filter(wanted);
    if let Some(after) = query.get("starting_after") {
        rest.find(|object| object["id"] == *after);
    }
    let data: Vec<_> = rest.by_ref().take(query["limit"].parse().unwrap()).collect();
    Response::new(200, json!({"data": data, "has_more": rest.next().is_some()}))
}

fn moved<'a>(all: &'a [Value], order: Option<&'a str>) -> impl Iterator<Item = i64> + 'a {
    all.iter()
        .filter(move |o| o["status"] == "succeeded")
        .filter(move |o| order.is_none_or(|order| o["metadata"]["order_id"] == order))
        .map(|object| object.get("amount_received").unwrap_or(&object["amount"]).as_i64().unwrap())
}

fn error(status: u16, kind: &str, code: Value) -> Response {
    Response::new(status, json!({"error": {"type": kind, "code": code}}))
}
