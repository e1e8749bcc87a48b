//! A program's services, whatever their types, and the subscribers that follow from each.

use std::any::Any;
use std::sync::Arc;

use ciranda_kernel::{Deadline, Registry, Service};

use crate::{CommandHandler, Effect, Runtime, Subscription};

#[derive(Clone, Default)]
pub struct Services {
    handlers: Vec<NewHandler>,
    subscribers: Vec<Subscriber>,
    /// The names of the effects whose calls are messages.
    pub messengers: Vec<&'static str>,
}

type AnyHandler = Arc<dyn Any + Send + Sync>;
type NewHandler = Arc<dyn Fn(&Runtime) -> AnyHandler + Send + Sync>;

#[derive(Clone)]
struct Subscriber {
    /// The name of its service.
    role: &'static str,
    name: String,
    start: Arc<dyn Fn(&CommandHandlers) -> Subscription + Send + Sync>,
}

/// One for each service. Commands from HTTP, reactions, deadlines and effects all go through it.
#[derive(Clone)]
pub struct CommandHandlers(Vec<AnyHandler>);

impl CommandHandlers {
    /// # Panics
    /// If the service was never added, which is a bug in the program.
    pub fn of<S: Service>(&self) -> &CommandHandler<S> {
        let found = self.0.iter().find_map(|handler| handler.downcast_ref());
        found.unwrap_or_else(|| panic!("the program has no service `{}`", S::NAME))
    }
}

impl Registry for Services {
    fn add<S: Service>(&mut self, service: Arc<S>) {
        if S::declare().reacts {
            self.subscriber::<S>(S::NAME.into(), CommandHandler::reactions);
        }
        if !Deadline::all_of(&*service).is_empty() {
            self.subscriber::<S>(crate::deadlines::subscriber(S::NAME), CommandHandler::deadlines);
        }
        let start = move |runtime: &Runtime| CommandHandler::<S>::start(runtime, service.clone());
        self.handlers.push(Arc::new(move |runtime| Arc::new(start(runtime))));
    }
}

impl Services {
    pub fn add_effect<E: Effect>(&mut self, effect: Arc<E>) {
        self.messengers.extend(E::IS_MESSAGE.then_some(E::NAME));
        self.subscriber(E::NAME.into(), move |commands| commands.effect(effect.clone()));
    }

    pub fn extend(&mut self, more: &Self) {
        self.handlers.extend_from_slice(&more.handlers);
        self.subscribers.extend_from_slice(&more.subscribers);
        self.messengers.extend_from_slice(&more.messengers);
    }

    pub fn subscribers(&self) -> impl Iterator<Item = &str> {
        self.subscribers.iter().map(|subscriber| &*subscriber.name)
    }

    /// Starts every service's commit loop, and the deadlines of those that this process `runs`.
    /// Returns the subscriptions of those, to be fed.
    pub fn start(
        &self,
        runtime: &Runtime,
        runs: impl Fn(&str) -> bool,
    ) -> (CommandHandlers, Vec<Subscription>) {
        let handlers = CommandHandlers(self.handlers.iter().map(|start| start(runtime)).collect());
        let running = self.subscribers.iter().filter(|subscriber| runs(subscriber.role));
        let subscriptions = running.map(|subscriber| (subscriber.start)(&handlers)).collect();
        (handlers, subscriptions)
    }

    fn subscriber<S: Service>(
        &mut self,
        name: String,
        start: impl Fn(&CommandHandler<S>) -> Subscription + Send + Sync + 'static,
    ) {
        let start = Arc::new(move |handlers: &CommandHandlers| start(handlers.of()));
        self.subscribers.push(Subscriber { role: S::NAME, name, start });
    }
}
