//! Derives the schema of a k8s-openapi type from what its `Deserialize` asks for.
//!
//! The crate's `schemars` feature would give the same fields and types, but it adds code and descriptions for every type
//! of Kubernetes to the slowest crate in the build.

use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_json::{Value as Json, json};

/// The schema of `T`. `additions` maps a struct's name to a merge patch for that struct's schema.
pub fn schema_of<T: DeserializeOwned>(additions: &Json) -> Json {
    let mut schema = Json::Null;
    let traced = T::deserialize(Tracer { schema: &mut schema, additions });
    debug_assert!(traced.is_ok(), "cannot trace {}", std::any::type_name::<T>());
    schema
}

/// A deserializer that records the type of each value that is requested. It supplies every field, and one item for
/// every list and map, so that all nested types are visited.
struct Tracer<'a> {
    schema: &'a mut Json,
    additions: &'a Json,
}

impl Tracer<'_> {
    fn child(&mut self, keyword: &str) -> Tracer<'_> {
        Tracer { schema: &mut self.schema[keyword], additions: self.additions }
    }
}

macro_rules! scalars {
    ($($method:ident: $schema:tt => $visit:ident($value:expr),)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            *self.schema = json!($schema);
            visitor.$visit($value)
        }
    )*};
}

impl<'de> Deserializer<'de> for Tracer<'_> {
    type Error = Error;

    scalars! {
        deserialize_bool: {"type": "boolean"} => visit_bool(false),
        deserialize_i32: {"type": "integer", "format": "int32"} => visit_i32(0),
        deserialize_i64: {"type": "integer"} => visit_i64(0),
        deserialize_string: {"type": "string"} => visit_str(""),
        // Only `ByteString` calls `deserialize_str`, and only `IntOrString` calls `deserialize_any`.
        deserialize_str: {"type": "string", "format": "byte"} => visit_str(""),
        deserialize_any: {"x-kubernetes-int-or-string": true} => visit_i32(0),
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Error> {
        *self.schema = match name {
            "Time" => json!({"type": "string", "format": "date-time"}),
            "Quantity" => json!({"format": "quantity"}),
            _ => json!({"x-kubernetes-preserve-unknown-fields": true}),
        };
        visitor.visit_newtype_struct("1970-01-01T00:00:00Z".into_deserializer())
    }

    fn deserialize_seq<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(SeqDeserializer::new([self.child("items")].into_iter()))
    }

    fn deserialize_map<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Error> {
        self.schema["type"] = "object".into();
        visitor.visit_map(MapDeserializer::new([("", self.child("additionalProperties"))].into_iter()))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let Self { schema, additions } = self;
        // A resource would reject a made-up `apiVersion` or `kind`, and its status is not checked, so those three are
        // skipped.
        let is_traced =
            |field: &str| !fields.contains(&"metadata") || !["apiVersion", "kind", "status"].contains(&field);
        let mut properties: Vec<_> = fields.iter().map(|field| (*field, Json::Null)).collect();
        let traced = properties.iter_mut().filter(|(field, _)| is_traced(field));
        let value = visitor
            .visit_map(MapDeserializer::new(traced.map(|(field, schema)| (*field, Tracer { schema, additions }))));
        *schema = json!({"properties": Json::from_iter(properties)});
        additions.get(name).inspect(|addition| json_patch::merge(schema, addition));
        value
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i128 u8 u16 u32 u64 u128 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct enum identifier
        ignored_any
    }
}

impl IntoDeserializer<'_, Error> for Tracer<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
