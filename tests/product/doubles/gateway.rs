//! Speaks Stripe's protocol and keeps a ledger. It has no search, and grants any refund, so that
//! only Ciranda stands between a fault and money moving twice.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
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
    /// Answers 400.
    Refuse,
    /// Answers 400 with this code, which is not about the payment, and does not keep the key.
    TurnAway(Option<&'static str>),
}

#[derive(Default)]
pub struct Books {
    /// One for each of the next calls.
    pub faults: VecDeque<Fault>,
    pub forgets_keys: bool,
    /// Hangs up on every `GET`, so that an outcome stays unknown.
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
    replies: HashMap<String, Response>,
}

pub struct Gateway {
    pub listener: Listener,
    books: Arc<Mutex<Books>>,
}

type Form = HashMap<String, String>;

impl Gateway {
    pub const KEY: &str = "sk_test_of_the_double";

    pub fn start() -> Self {
        let books = Arc::<Mutex<Books>>::default();
        let shared = books.clone();
        Self { listener: Listener::http(move |request| shared.lock().answer(request)), books }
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

    fn answer(&mut self, request: &Request) -> Option<Response> {
        if request.headers["authorization"] != format!("Bearer {}", Gateway::KEY) {
            return Some(error(401, "invalid_request_error", Value::Null));
        }
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let query: Form = serde_urlencoded::from_str(query).unwrap();
        let path: Vec<_> = path.split('/').skip(2).collect();
        self.pages_read += usize::from(query.contains_key("limit"));
        Some(match (&*request.method, &*path) {
            ("GET", _) if self.hides_outcomes => return None,
            ("GET", ["payment_intents"]) => list(&self.intents, &query),
            ("GET", ["refunds"]) => list(&self.refunds, &query),
            ("GET", ["payment_intents", id]) => Response::new(200, self.intent(id)),
            ("POST", ["payment_intents", id, "confirm"]) => confirm(self.intent(id)),
            ("POST", ["payment_intents", id, "cancel"]) => {
                self.intent(id)["status"] = "canceled".into();
                Response::new(200, self.intent(id))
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
            Some(Fault::Refuse) => error(400, "invalid_request_error", json!("charge_disputed")),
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
        made["status"] = if is_pending { "processing" } else { "requires_confirmation" }.into();
        let stops = is_pending || fault == Some(Fault::FailHalfWay);
        let reply = if stops { Response::new(200, &made) } else { confirm(&mut made) };
        self.intents.push(made);
        reply
    }

    fn intent(&mut self, id: &str) -> &mut Value {
        self.intents.iter_mut().find(|intent| intent["id"] == id).unwrap()
    }
}

fn confirm(intent: &mut Value) -> Response {
    intent["status"] = match intent["payment_method"].as_str().unwrap() {
        "pm_card_visa" => "succeeded".into(),
        "pm_card_authenticationRequired" => "requires_action".into(),
        _ => {
            intent["status"] = "requires_payment_method".into();
            intent["last_payment_error"] = json!({"type": "card_error", "code": "card_declined"});
            return error(402, "card_error", json!("card_declined"));
        }
    };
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
        .map(|object| object["amount"].as_i64().unwrap())
}

fn error(status: u16, kind: &str, code: Value) -> Response {
    Response::new(status, json!({"error": {"type": kind, "code": code}}))
}
