//! Serves the routes that services declare.

use std::sync::Arc;

use actix_web::HttpRequest;
use ciranda_input::Empty;
use ciranda_kernel::{CommandRoute, RouteParts, Service};
use ciranda_web::{Describe, Parameter, Reply, Route};

use crate::Api;
use crate::call::{Call, EXPECTED_REVISION, accepted};

pub fn routes_of<S: Service>() -> impl Iterator<Item = Route> {
    S::declare().routes.into_iter().map(|CommandRoute(declared)| route(Arc::new(declared)))
}

fn route<S: Service>(declared: Arc<RouteParts<S>>) -> Route {
    let RouteParts { path, name, scopes, subject, body, answer, .. } = *declared;
    let parameter = path.split(['{', '}']).nth(1);
    let parameter = parameter.unwrap_or_else(|| panic!("{path} needs a parameter, such as {{id}}"));
    let (description, example) = subject.unwrap_or(("The order.", "536365"));
    let handler = move |api, request| send(api, request, declared.clone(), parameter);
    let mut route = Route::post(path, handler).allow(scopes).about(Parameter {
        name: parameter,
        description,
        example,
    });
    Call::<Empty>::describe(&mut route.operation);
    route.operation.headers.extend(subject.is_none().then_some(EXPECTED_REVISION));
    (route.operation.name, route.operation.body, route.operation.answer) =
        (name, Some(body), Some(answer));
    route
}

async fn send<S: Service>(
    api: Api,
    request: HttpRequest,
    route: Arc<RouteParts<S>>,
    parameter: &str,
) -> Reply {
    let Call { body: command, to } = Call::parse(&request, &route.parse)?;
    let to = if route.subject.is_some() {
        to.about_label(parameter)?
    } else {
        let id = to.id.clone();
        to.about_order().expecting(&id)
    };
    to.submit(api.handlers.of::<S>(), command, route.code).await.map(accepted)
}
