//! Ciranda, with whatever another program adds to it.

use std::process::ExitCode;
use std::sync::Arc;

use ciranda_kernel::{Aggregate, Catalog, Service};
use ciranda_runtime::{Runtime, Subscription};
use ciranda_views::{Projection, View};
use ciranda_web::Route;

use crate::{cli, output};

type Start = Box<dyn FnOnce(&Runtime) -> Vec<Subscription>>;

/// The whole `ciranda` command line. A program of your own adds services and views, and runs it.
#[must_use]
pub struct Program {
    pub(crate) catalog: Catalog,
    pub(crate) order_categories: Vec<&'static str>,
    pub(crate) services: Vec<(&'static str, Start)>,
    pub(crate) projections: Vec<Arc<dyn Projection>>,
    pub(crate) routes: Vec<Route>,
}

impl Default for Program {
    fn default() -> Self {
        Self {
            catalog: ciranda_domain::catalog(),
            order_categories: Vec::new(),
            services: Vec::new(),
            projections: ciranda_views::projections(),
            routes: Vec::new(),
        }
    }
}

impl Program {
    /// Declares an aggregate, so that its old events are upcast and its unknown ones refused.
    ///
    /// # Panics
    /// If its category is taken, or is not a word in lower case.
    pub fn aggregate<A: Aggregate>(mut self) -> Self {
        let taken = self.catalog.kinds().any(|(category, _)| category == A::CATEGORY);
        require_new_name(A::CATEGORY, taken);
        self.catalog = self.catalog.with::<A>();
        self
    }

    /// As [`Self::aggregate`], for one whose id is an order's. It joins the order's history.
    pub fn order_aggregate<A: Aggregate>(mut self) -> Self {
        self.order_categories.push(A::CATEGORY);
        self.aggregate::<A>()
    }

    /// Adds a service that reacts to every event from the start of the log. Its name is its role.
    ///
    /// # Panics
    /// If its name is taken, or is not a word in lower case.
    pub fn service<S: Service>(mut self, service: S) -> Self {
        require_new_name(S::NAME, self.roles().contains(&S::NAME));
        let start = move |runtime: &Runtime| {
            let desk = runtime.desk(service);
            let deadlines = desk.service().on_deadline().map(|_| runtime.deadlines(&desk));
            [desk.reactions()].into_iter().chain(deadlines).collect()
        };
        self.services.push((S::NAME, Box::new(start)));
        self
    }

    /// Adds a view, and serves its documents at a path such as `/v1/points/{id}`.
    ///
    /// # Panics
    /// If its name is taken, or is not a word in lower case.
    pub fn view<V: View>(mut self, path: &'static str) -> Self {
        let names = self.projections.iter().map(|projection| projection.name());
        require_new_name(V::NAME, names.chain(ciranda_views::RESERVED).any(|name| name == V::NAME));
        self.projections.push(ciranda_views::projection_of::<V>());
        self.routes.push(ciranda_query_api::view_route::<V>(path));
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
        crate::roles::Role::names().chain(self.services.iter().map(|(name, _)| *name)).collect()
    }
}

#[track_caller]
fn require_new_name(name: &str, taken: bool) {
    let is_word = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    assert!(is_word, "`{name}` must start with a letter, and hold only a-z, 0-9 and _");
    assert!(!taken, "the name `{name}` is taken");
}
