//! Takes webhooks.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::Value;

use super::listener::{Listener, Response};

#[derive(Clone, Debug)]
pub struct Hook {
    pub id: String,
    pub event: Value,
}

#[derive(Default)]
struct State {
    hooks: Vec<Hook>,
    /// The status for each order whose events it refuses, and how often it has.
    refused: HashMap<String, (u16, usize)>,
    /// The answer to every event, if there is one.
    refusal: Option<Response>,
    arrivals: Vec<Instant>,
}

pub struct Receiver {
    pub listener: Listener,
    state: Arc<Mutex<State>>,
}

impl Receiver {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let listener = Listener::http(move |request| {
            if request.method != "POST" {
                return Some(Response::new(405, ""));
            }
            let event: Value = serde_json::from_slice(&request.body).unwrap();
            let mut state = shared.lock();
            state.arrivals.push(Instant::now());
            if state.refusal.is_some() {
                return state.refusal.clone();
            }
            let order = event["order_id"].as_str().unwrap_or_default();
            if let Some((status, times)) = state.refused.get_mut(order) {
                *times += 1;
                return Some(Response::new(*status, ""));
            }
            state.hooks.push(Hook { id: request.headers["webhook-id"].clone(), event });
            Some(Response::new(200, ""))
        });
        Self { listener, state }
    }

    pub fn url(&self) -> String {
        format!("http://{}/hooks", self.listener.address)
    }

    /// Those that it accepted, as they came.
    pub fn hooks(&self) -> Vec<Hook> {
        self.state.lock().hooks.clone()
    }

    pub fn refuse(&self, order: &str, status: u16) {
        self.state.lock().refused.insert(order.into(), (status, 0));
    }

    pub fn refuse_all(&self, refusal: Response) {
        self.state.lock().refusal = Some(refusal);
    }

    /// When each event came, accepted or not.
    pub fn arrivals(&self) -> Vec<Instant> {
        self.state.lock().arrivals.clone()
    }

    pub fn refusals(&self, order: &str) -> usize {
        self.state.lock().refused[order].1
    }

    pub fn accept_all(&self) {
        let mut state = self.state.lock();
        state.refused.clear();
        state.refusal = None;
    }
}
