//! One row of an API's table. Routing, scopes, metrics and the OpenAPI document all come from it.

use std::rc::Rc;
use std::time::Instant;

use actix_web::http::Method;
use actix_web::{FromRequest, Handler, HttpRequest, HttpResponse, ResponseError, web};
use schemars::{JsonSchema, Schema, SchemaGenerator};

use crate::router::RouteGuard;
use crate::{Reply, Scope, body, connections};

pub type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

/// A handler, with where it is served, who may call it and what it answers.
pub struct Route {
    pub(crate) method: Method,
    pub(crate) path: &'static str,
    /// `None` if it needs no key.
    pub(crate) scopes: Option<&'static [Scope]>,
    pub operation: Operation,
    pub(crate) mount: Box<dyn Fn(RouteGuard) -> actix_web::Route + Send + Sync>,
}

/// What the OpenAPI document says of a route.
#[derive(Default)]
pub struct Operation {
    /// The operation's id and its summary.
    pub name: Option<(&'static str, &'static str)>,
    pub(crate) subject: Option<Parameter>,
    pub(crate) media_types: Vec<&'static str>,
    pub headers: Vec<Parameter>,
    /// Must give the object's schema itself, and not a reference to it.
    pub query: Option<SchemaOf>,
    pub body: Option<SchemaOf>,
    pub answer: Option<SchemaOf>,
    /// The statuses of the problems that it may answer with.
    pub problems: Vec<u16>,
    /// Whether it answers 202, and not 200.
    pub(crate) is_command: bool,
}

/// A part of a path, or a header.
#[derive(Clone, Copy)]
pub struct Parameter {
    pub name: &'static str,
    pub description: &'static str,
    pub example: &'static str,
}

/// A handler's argument, which says what it takes from the request.
pub trait Describe {
    fn describe(_operation: &mut Operation) {}
}

impl Describe for HttpRequest {}

impl<T> Describe for web::Data<T> {}

impl<T> Describe for web::Path<T> {}

macro_rules! describe_arguments {
    ($(($($argument:ident),*)),*) => {$(
        impl<$($argument: Describe),*> Describe for ($($argument,)*) {
            fn describe(_operation: &mut Operation) {
                $($argument::describe(_operation);)*
            }
        }
    )*};
}

describe_arguments!((), (A), (A, B), (A, B, C), (A, B, C, D));

impl Route {
    /// A query. Only `admin` may call it, until [`Self::allow`] says otherwise.
    pub fn get<A: FromRequest + Describe + 'static>(
        path: &'static str,
        handler: impl Handler<A, Output = Reply> + Send + Sync,
    ) -> Self {
        Self::new(Method::GET, path, handler)
    }

    /// A command. Only `admin` may call it, until [`Self::allow`] says otherwise.
    pub fn post<A: FromRequest + Describe + 'static>(
        path: &'static str,
        handler: impl Handler<A, Output = Reply> + Send + Sync,
    ) -> Self {
        Self::new(Method::POST, path, handler)
    }

    fn new<A: FromRequest + Describe + 'static>(
        method: Method,
        path: &'static str,
        handler: impl Handler<A, Output = Reply> + Send + Sync,
    ) -> Self {
        let mut operation =
            Operation { is_command: method == Method::POST, ..Operation::default() };
        A::describe(&mut operation);
        // The guard is part of the handler's own future, because each middleware would box another.
        let mount = move |guard: RouteGuard| {
            let shared = Rc::new((guard, handler.clone()));
            web::to(move |request: HttpRequest, payload: web::Payload| {
                let shared = shared.clone();
                async move { serve(&shared.0, &shared.1, &request, payload).await }
            })
        };
        Self { method, path, scopes: Some(&[]), operation, mount: Box::new(mount) }
    }

    #[must_use]
    pub fn allow(self, scopes: &'static [Scope]) -> Self {
        Self { scopes: Some(scopes), ..self }
    }

    /// Anyone may call it, so it must tell nothing of the shop.
    #[must_use]
    pub fn public(self) -> Self {
        Self { scopes: None, ..self }
    }

    /// A `POST` from another system, which signs it in place of sending a key and expects 200.
    #[must_use]
    pub fn webhook(mut self, signature: Parameter, body: SchemaOf) -> Self {
        (self.operation.is_command, self.operation.body) = (false, Some(body));
        self.operation.headers.push(signature);
        self.operation.problems.extend([400, 408, 413, 429]);
        self.public()
    }

    /// A `POST` that records nothing, and so answers 200.
    #[must_use]
    pub fn without_effect(mut self, body: SchemaOf) -> Self {
        (self.operation.is_command, self.operation.body) = (false, Some(body));
        self.operation.problems.extend([400, 404, 408, 409, 413, 422, 429, 500]);
        self
    }

    /// Its name in the OpenAPI document and its scopes, if it has a name and needs a key.
    pub fn permission(&self) -> Option<(&'static str, &'static [Scope])> {
        Some((self.operation.name?.0, self.scopes?))
    }

    /// Lists it in the OpenAPI document. Generated clients name their method after `id`.
    #[must_use]
    pub fn named(mut self, id: &'static str, summary: &'static str) -> Self {
        self.operation.name = Some((id, summary));
        self
    }

    /// Says what the path's parameter is.
    #[must_use]
    pub fn about(mut self, subject: Parameter) -> Self {
        self.operation.subject = Some(subject);
        self
    }

    #[must_use]
    pub fn answers<T: JsonSchema>(mut self) -> Self {
        self.operation.answer = Some(SchemaGenerator::subschema_for::<T>);
        self
    }

    /// Text that it answers with, when `Accept` asks or it has no JSON.
    #[must_use]
    pub fn answers_text(mut self, media_type: &'static str) -> Self {
        self.operation.media_types.push(media_type);
        self
    }

    /// A status beyond those that its arguments account for.
    #[must_use]
    pub fn may_refuse(mut self, status: u16) -> Self {
        self.operation.problems.push(status);
        self
    }
}

async fn serve<A: FromRequest>(
    guard: &RouteGuard,
    handler: &impl Handler<A, Output = Reply>,
    request: &HttpRequest,
    payload: web::Payload,
) -> HttpResponse {
    let started = Instant::now();
    let mut payload = payload.into_inner();
    let answer = async {
        guard.admit(request)?;
        if request.method() == Method::POST {
            body::receive(request, &mut payload).await?;
        }
        match A::extract(request).await {
            Ok(arguments) => handler.call(arguments).await,
            Err(error) => Ok(error.into().error_response()),
        }
    };
    let (status, mut response) = match answer.await {
        Ok(response) => (response.status(), response),
        Err(problem) => (problem.status_code(), guard.refuse(request, &problem)),
    };
    guard.count(status, started.elapsed());
    connections::close_if_excess(request, &mut response);
    body::abandon(payload, response)
}
