//! Ciranda, with whatever another program adds to it.

use std::process::ExitCode;
use std::sync::Arc;

use ciranda_domain::rules::Rules;
use ciranda_kernel::{Aggregate, Registry, Service, StreamType};
use ciranda_runtime::{Effect, Services};
use ciranda_simulator::Model;
use ciranda_views::View;
use ciranda_web::Route;

use crate::{cli, output, roles};

/// The whole `ciranda` command line. A program of your own adds services and views, and runs it.
///
/// ```no_run
/// # use ciranda::{Service, Streams};
/// # struct Loyalty;
/// # impl Service for Loyalty {
/// #     const NAME: &str = "loyalty";
/// #     type Command = ();
/// #     type Answer = ();
/// #     type Refusal = ciranda::shop::Refusal;
/// #     fn decide(&self, _: &str, _: &(), _: &mut Streams) -> Result<(), Self::Refusal> { Ok(()) }
/// # }
/// fn main() -> std::process::ExitCode {
///     ciranda::Program::default().service(Loyalty).run()
/// }
/// ```
#[must_use]
pub struct Program {
    /// The catalog and the views, and all else that a simulation of this program needs.
    pub(crate) model: Model,
    /// Only the added ones, since the shop's own are made once the settings are known.
    pub(crate) services: Services,
    pub(crate) commands: Vec<Route>,
    pub(crate) queries: Vec<Route>,
}

struct Routes<'a>(&'a mut Vec<Route>);

impl Registry for Routes<'_> {
    fn add<S: Service>(&mut self, _: Arc<S>) {
        self.0.extend(ciranda_command_api::routes_of::<S>());
    }
}

impl Default for Program {
    fn default() -> Self {
        let (mut commands, mut queries) =
            (ciranda_command_api::routes(), ciranda_query_api::routes());
        commands.extend([crate::gateway::routes::command(), ciranda_actions::preview_route()]);
        queries.extend([crate::gateway::routes::query(), ciranda_actions::offers_route()]);
        ciranda_domain::services::register(&Rules::default(), &mut Routes(&mut commands));
        Self { model: Model::default(), services: Services::default(), commands, queries }
    }
}

impl Program {
    /// Adds a service, with all that it [declares](Service::declare). It reacts to every event from
    /// the start of the log, and its name is its role.
    ///
    /// # Panics
    /// If its name or one of its categories is taken, or is not a word in lower case.
    pub fn service<S: Service>(mut self, service: S) -> Self {
        require_new_name(S::NAME, self.roles().contains(&S::NAME));
        S::declare().catalog.streams.iter().for_each(|stream| self.require_new(stream));
        let service = Arc::new(service);
        self.model.add(service.clone());
        self.services.add(service.clone());
        Routes(&mut self.commands).add(service);
        self
    }

    /// Adds a service's calls to the outside. They are made in that service's role.
    ///
    /// # Panics
    /// If the service has not been added, or the effect's name is not the service's, `-`, and a new word.
    pub fn effect<E: Effect>(mut self, effect: E) -> Self {
        let service = E::Service::NAME;
        assert!(self.roles().contains(&service), "add the service `{service}` before its effects");
        let word = E::NAME.strip_prefix(service).and_then(|rest| rest.strip_prefix('-'));
        let word = word.unwrap_or_else(|| panic!("`{}` must start with `{service}-`", E::NAME));
        require_new_name(
            word,
            word == "deadlines" || self.services.subscribers().any(|name| name == E::NAME),
        );
        let effect = Arc::new(effect);
        self.model.add_effect(effect.clone());
        self.services.add_effect(effect);
        self
    }

    /// Makes known a kind of stream that no service declares, so that its old events are upcast and
    /// its unknown ones refused.
    ///
    /// # Panics
    /// If its category is taken, or is not a word in lower case.
    pub fn aggregate<A: Aggregate>(self) -> Self {
        self.stream(StreamType::of::<A>(false))
    }

    /// As [`Self::aggregate`], for one whose id is an order's. It joins the order's history.
    pub fn order_aggregate<A: Aggregate>(self) -> Self {
        self.stream(StreamType::of::<A>(true))
    }

    /// Adds a view, and serves its documents at a path such as `/v1/points/{id}`.
    ///
    /// # Panics
    /// If its name is taken, or is not a word in lower case.
    pub fn view<V: View>(mut self, path: &'static str) -> Self {
        let names = self.model.projections.iter().map(|projection| projection.name());
        require_new_name(V::NAME, names.chain(ciranda_views::RESERVED).any(|name| name == V::NAME));
        self.model.projections.push(ciranda_views::projection_of::<V>());
        self.queries.push(ciranda_query_api::view_route::<V>(path));
        self
    }

    /// Does what the command line asks.
    pub fn run(self) -> ExitCode {
        match cli::run(self) {
            Ok(code) => code,
            // Whoever read the output, such as `head`, has had enough.
            Err(error) if error.downcast_ref().is_some_and(output::is_closed_pipe) => {
                ExitCode::SUCCESS
            }
            Err(error) => {
                output::complain(&error);
                ExitCode::FAILURE
            }
        }
    }

    /// What `--roles` accepts.
    pub(crate) fn roles(&self) -> Vec<&'static str> {
        roles::ALL.iter().chain(&self.model.catalog.services).copied().collect()
    }

    fn stream(mut self, stream: StreamType) -> Self {
        self.require_new(&stream);
        self.model.catalog.streams.push(stream);
        self
    }

    fn require_new(&self, StreamType { category, .. }: &StreamType) {
        require_new_name(category, self.model.catalog.kinds().any(|(known, _)| known == *category));
    }
}

#[track_caller]
fn require_new_name(name: &str, taken: bool) {
    let is_word = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    assert!(is_word, "`{name}` must start with a letter, and hold only a-z, 0-9 and _");
    assert!(!taken, "the name `{name}` is taken");
}
