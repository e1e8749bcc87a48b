use std::sync::Arc;

use ciranda_domain::rules::Rules;
use ciranda_runtime::Services;

use crate::gateway::{Calls, Gateway};

/// The shop's own services, and the one effect that every shop has.
pub fn services(rules: &Rules, gateway: Arc<dyn Gateway>) -> Services {
    let mut services = Services::default();
    ciranda_domain::services::register(rules, &mut services);
    services.add_effect(Arc::new(Calls::new(gateway)));
    services
}
