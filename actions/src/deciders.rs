//! The shop's routes and reactions as plain functions over streams, whatever their services' types.

use std::collections::BTreeMap;
use std::sync::Arc;

use ciranda_command_api::{PLACE_SCOPES, refusal_problem};
use ciranda_domain::rules::Rules;
use ciranda_domain::services::{self, order};
use ciranda_kernel::{CommandRoute, Recorded, Registry, Scope, Service, Streams};
use ciranda_web::Problem;
use serde_json::Value;

use crate::action::Action;

/// Stands for the id that a replacement would be given.
const NEW_ORDER: &str = "00000000-0000-0000-0000-000000000000";

/// Takes an order's id and a body. Gives the id of the order that the command is about.
type Decide = dyn Fn(&str, &[u8], &mut Streams) -> Result<String, Problem> + Send + Sync;
/// Says whether the service has decided something in answer to the event.
type React = dyn Fn(&Recorded, &mut Streams) -> bool + Send + Sync;

pub struct Decider {
    pub path: &'static str,
    pub scopes: &'static [Scope],
    decide: Box<Decide>,
}

#[derive(Default)]
pub struct Deciders {
    /// By their names in the OpenAPI document.
    routes: BTreeMap<&'static str, Decider>,
    pub reactions: Vec<Box<React>>,
}

impl Decider {
    pub fn decide(&self, id: &str, body: &Value, streams: &mut Streams) -> Result<String, Problem> {
        (self.decide)(id, body.to_string().as_bytes(), streams)
    }

    /// Whether the command would be accepted and record something. It leaves the streams as they were.
    pub fn would_record(&self, id: &str, body: &Value, streams: &mut Streams) -> bool {
        let records =
            self.decide(id, body, streams).is_ok() && !streams.decision().events.is_empty();
        streams.discard();
        records
    }
}

impl Deciders {
    pub fn new(rules: &Rules) -> Self {
        let mut deciders = Self::default();
        services::register(rules, &mut deciders);
        deciders.routes.insert(Action::Replace.operation(), replacement(order::service(rules)));
        deciders
    }

    /// # Panics
    /// If no service declares the action's route, which is a bug in [`Action::operation`].
    pub fn of(&self, action: Action) -> &Decider {
        &self.routes[action.operation()]
    }
}

impl Registry for Deciders {
    fn add<S: Service>(&mut self, service: Arc<S>) {
        for CommandRoute(route) in S::declare().routes {
            let Some((name, _)) = route.name else { continue };
            let (path, scopes, service) = (route.path, route.scopes, service.clone());
            let decide = move |id: &str, body: &[u8], streams: &mut Streams| {
                let answer = service.decide(id, &(route.parse)(body, None)?, streams);
                answer
                    .map(|_| id.into())
                    .map_err(|refusal| refusal_problem::<S>(refusal, route.code))
            };
            self.routes.insert(name, Decider { path, scopes, decide: Box::new(decide) });
        }
        self.reactions.push(Box::new(move |event, streams| {
            let command = service.react(event).ok().flatten();
            command.is_some_and(|command| service.decide(event.key(), &command, streams).is_ok())
        }));
    }
}

/// No service declares the route that places an order.
fn replacement(orders: order::OrderService) -> Decider {
    let decide = move |id: &str, body: &[u8], streams: &mut Streams| {
        let placement: order::Placement = ciranda_input::parse_json(body, None)?;
        if placement.replaces.as_deref() != Some(id) {
            return Err(Problem::invalid_field("replaces", "must be the order in the path"));
        }
        let new = placement.id.clone().unwrap_or_else(|| NEW_ORDER.into());
        let answer = orders.decide(&new, &order::Command::Place(Box::new(placement)), streams);
        answer.map(|_| new).map_err(|it| refusal_problem::<order::OrderService>(it, |it| it.into()))
    };
    Decider { path: "/v1/orders", scopes: PLACE_SCOPES, decide: Box::new(decide) }
}
