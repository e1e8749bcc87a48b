//! Joins a service's pure reaction to its command handler.

use std::sync::Arc;

use async_trait::async_trait;
use ciranda_kernel::{Origin, Recorded, Service, Unreadable};

use crate::{
    Attempt, CommandError, CommandHandler, Context, Failure, Handler, Subscription, trace,
};

impl<S: Service> CommandHandler<S> {
    /// The subscription that hands the service the events that it reacts to.
    pub fn reactions(&self) -> Subscription {
        let handler = Arc::new(Reactions(self.clone()));
        Subscription { paces_intake: true, ..Subscription::new(S::NAME, handler) }
    }
}

impl Context {
    /// For a command that `actor` gives because of an event.
    pub fn caused_by(cause: &Recorded, actor: &str) -> Self {
        let origin =
            Origin { caused_by: Some(cause.id), actor: actor.into(), ..cause.origin.clone() };
        Self { origin, ..Self::default() }.traced()
    }

    /// Has the command's events name the span that the caller runs in, if there is one.
    #[must_use]
    pub fn traced(mut self) -> Self {
        self.origin.traceparent = trace::current().or(self.origin.traceparent);
        self
    }
}

impl<R: std::error::Error> From<CommandError<R>> for Failure {
    fn from(error: CommandError<R>) -> Self {
        let message = error.to_string();
        match error {
            // A deposed leader learns that it is one at its next heartbeat.
            CommandError::Busy | CommandError::Unavailable(_) | CommandError::Fenced => {
                Self::Outage(message)
            }
            CommandError::Refused(_)
            | CommandError::KeyReused
            | CommandError::Stale
            | CommandError::TooLarge
            | CommandError::Broken(_) => Self::Permanent(message),
        }
    }
}

struct Reactions<S: Service>(CommandHandler<S>);

#[async_trait]
impl<S: Service> Handler for Reactions<S> {
    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        Ok(self.0.service().react(event)?.is_some())
    }

    async fn handle(&self, event: &Recorded, attempt: &Attempt<'_>) -> Result<(), Failure> {
        if let Some(command) = self.0.service().react(event)? {
            let context =
                Context { fence: attempt.fence.cloned(), ..Context::caused_by(event, S::NAME) };
            self.0.submit(event.key(), command, context).await?;
        }
        Ok(())
    }
}
