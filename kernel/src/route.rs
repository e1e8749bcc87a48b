//! How a service asks for a command from outside. The command API does the HTTP.

use ciranda_input::{BadInput, Body, parse_json};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use strum::{EnumString, IntoStaticStr, VariantArray};

use crate::{Position, Service};

/// The answer to a command that is durable.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Accepted{A}")]
pub struct Accepted<A> {
    #[serde(flatten)]
    pub answer: A,
    /// Pass it as `min_position` to read your own write.
    pub position: Position,
}

/// See [`Service::explain`].
pub enum Explanation {
    None,
    /// This field of the request is at fault, and not the shop's state.
    Field(&'static str),
    /// How things stand, as the fields of a JSON object.
    Figures(serde_json::Value),
}

/// What an API key may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Scope {
    Storefront,
    Warehouse,
    Read,
    /// May do everything.
    Admin,
    /// Looks after buyers: their orders, contacts, notes, refunds and returns.
    Support,
    /// Records money that moves outside the gateway.
    Payments,
    /// Reviews held orders.
    Fraud,
}

/// A `POST` that becomes a command. It takes an `Idempotency-Key`, and is answered with 202 and the
/// fields of the service's answer once the command is durable.
///
/// A refusal is answered with its name as the `code`: 404 if that ends in `_not_found`, or else
/// 409. So derive `IntoStaticStr` on refusals, with `#[strum(serialize_all = "snake_case")]`.
///
/// ```
#[doc = include_str!("door.doctest")]
/// # use ciranda_input::Empty;
/// #[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
/// #[strum(serialize_all = "snake_case")]
/// enum Refusal {
///     #[error("there is no such door")]
///     DoorNotFound,
/// }
///
/// # struct Closer;
/// # struct Close;
/// impl Service for Closer {
/// #     const NAME: &str = "closer";
/// #     type Command = Close;
/// #     type Answer = ();
/// #     type Refusal = Refusal;
/// #     fn decide(&self, id: &str, _: &Close, streams: &mut Streams) -> Result<(), Self::Refusal> {
/// #         if streams.load::<Door>(id).is_open { streams.append::<Door>(id, DoorEvent::Closed {}); }
/// #         Ok(())
/// #     }
///     fn declare() -> Declaration<Self> {
///         let close = CommandRoute::post("/v1/doors/{id}/close", |Empty {}| Close)
///             .about("The door.", "front")
///             .allow(&[Scope::Warehouse]);
///         Declaration::default().routes([close])
///     }
/// }
/// # assert_eq!((Closer::declare().routes[0].0.code)(&Refusal::DoorNotFound), "door_not_found");
/// ```
#[must_use]
pub struct CommandRoute<S: Service>(#[doc(hidden)] pub RouteParts<S>);

pub struct RouteParts<S: Service> {
    pub path: &'static str,
    pub name: Option<(&'static str, &'static str)>,
    pub scopes: &'static [Scope],
    /// A description and an example of the path's parameter, unless that is an order's id.
    pub subject: Option<(&'static str, &'static str)>,
    pub body: fn(&mut SchemaGenerator) -> Schema,
    pub answer: fn(&mut SchemaGenerator) -> Schema,
    pub code: fn(&S::Refusal) -> &'static str,
    /// Gives the command, and writes the body as it was understood, if there is a place for it.
    pub parse: Box<Parse<S::Command>>,
}

type Parse<C> = dyn Fn(&[u8], Option<&mut Vec<u8>>) -> Result<C, BadInput> + Send + Sync;

impl<S: Service> CommandRoute<S> {
    /// The path has one parameter, which is the id that the command is about: by default an order's.
    /// Only `admin` may call it, until [`Self::allow`] says otherwise.
    ///
    /// # Panics
    /// If the service's answer has no fields to add to the reply, as a number or a list has none.
    pub fn post<B: Body>(path: &'static str, command: fn(B) -> S::Command) -> Self
    where
        S::Answer: JsonSchema,
        for<'a> &'a S::Refusal: Into<&'static str>,
    {
        let answer = S::Answer::json_schema(&mut SchemaGenerator::default());
        let has_fields = answer.get("type").is_none_or(|kind| kind == "object" || kind == "null");
        assert!(has_fields, "the answer of `{}` must be a struct, for {path} to send it", S::NAME);
        Self(RouteParts {
            path,
            name: None,
            scopes: &[],
            subject: None,
            body: SchemaGenerator::subschema_for::<B>,
            answer: SchemaGenerator::subschema_for::<Accepted<S::Answer>>,
            code: |refusal| refusal.into(),
            parse: Box::new(move |json, copy| parse_json(json, copy).map(command)),
        })
    }

    pub fn allow(self, scopes: &'static [Scope]) -> Self {
        Self(RouteParts { scopes, ..self.0 })
    }

    /// Lists it in `/openapi.json`. Generated clients name their method after `id`.
    pub fn named(self, id: &'static str, summary: &'static str) -> Self {
        Self(RouteParts { name: Some((id, summary)), ..self.0 })
    }

    /// The path's parameter is not an order's id, but any label, such as a SKU.
    pub fn about(self, description: &'static str, example: &'static str) -> Self {
        Self(RouteParts { subject: Some((description, example)), ..self.0 })
    }
}
