//! What is simulated: the shop's own services and views, and whatever a program has added.

use std::sync::Arc;

use ciranda_domain::rules::Rules;
use ciranda_kernel::{Catalog, Invariant, Recorded, Registry, Service, Unreadable};
use ciranda_runtime::{CommandHandlers, Context, Effect, EffectContext, Failure, Services};
use ciranda_views::Projection;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

#[derive(Clone)]
pub struct Model {
    pub catalog: Catalog,
    pub projections: Vec<Arc<dyn Projection>>,
    /// Only the added ones, since the shop's own get their rules from the seed.
    pub(crate) services: Services,
    pub(crate) clients: Vec<Arc<Client>>,
    pub(crate) invariants: Vec<(&'static str, Invariant)>,
}

/// Perhaps sends a command because of an event, and returns once that is answered.
type Client =
    dyn for<'a> Fn(&'a CommandHandlers, &Recorded, u64, Context) -> BoxFuture<'a, ()> + Send + Sync;

impl Default for Model {
    fn default() -> Self {
        let (catalog, services, clients, invariants) = Default::default();
        let projections = ciranda_views::projections();
        let mut model = Self { catalog, projections, services, clients, invariants };
        ciranda_domain::services::register(&Rules::default(), &mut model);
        Self { services: Services::default(), ..model }
    }
}

impl Registry for Model {
    fn add<S: Service>(&mut self, service: Arc<S>) {
        self.catalog.add(service.clone());
        self.services.add(service);
        let declared = S::declare();
        self.invariants.extend(declared.invariants.into_iter().map(|check| (S::NAME, check)));
        for client in declared.clients {
            self.clients.push(Arc::new(move |handlers, event, chance, mut context| {
                let Ok(Some((id, command))) = client(event, chance) else {
                    return async {}.boxed();
                };
                context.origin.order_id =
                    event.origin.order_id.clone().filter(|order| *order == id);
                async move { drop(handlers.of::<S>().submit(&id, command, context).await) }.boxed()
            }));
        }
    }
}

impl Model {
    pub fn add_effect<E: Effect>(&mut self, effect: Arc<E>) {
        self.services.add_effect(Arc::new(Simulated(effect)));
    }
}

/// Calls nothing, and reports what the effect makes up instead.
struct Simulated<E>(Arc<E>);

impl<E: Effect> Effect for Simulated<E> {
    const NAME: &str = E::NAME;
    const KEEPS_ORDER: bool = E::KEEPS_ORDER;
    type Service = E::Service;

    fn wants(&self, event: &Recorded) -> Result<bool, Unreadable> {
        self.0.wants(event)
    }

    async fn call(
        &self,
        event: &Recorded,
        context: &EffectContext<'_>,
    ) -> Result<Option<<E::Service as Service>::Command>, Failure> {
        let (high, low) = context.runtime.world().new_id().as_u64_pair();
        Ok(self.0.simulate(event, high ^ low))
    }
}
